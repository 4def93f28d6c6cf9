"""Builds the C++ extension with CMake. The package's metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

import pybind11
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext


class CMakeBuild(build_ext):
    def build_extension(self, extension: Extension) -> None:
        module = Path(self.get_ext_fullpath(extension.name)).resolve()
        definitions = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_LIBRARY_OUTPUT_DIRECTORY": module.parent,
            "Python_EXECUTABLE": sys.executable,
            "pybind11_DIR": pybind11.get_cmake_dir(),
        }
        flags = [f"-D{name}={value}" for name, value in definitions.items()]
        self.spawn(["cmake", "-S", str(Path(__file__).parent), "-B", self.build_temp, *flags])
        self.spawn(["cmake", "--build", self.build_temp, "--parallel", str(os.process_cpu_count())])


setup(
    packages=find_packages(include=["igmc", "igmc.*"]) + find_packages("pipeline"),
    package_dir={"igmc": "igmc", "igmc_pipeline": "pipeline/igmc_pipeline"},
    ext_modules=[Extension("igmc._core", sources=[])],
    cmdclass={"build_ext": CMakeBuild},
)
