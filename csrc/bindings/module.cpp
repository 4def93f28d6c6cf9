// The Python face of the extension.
#include "bindings/arrays.hpp"
#include "simd.hpp"

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const igmc::Error& error) {
      py::set_error(py::module_::import("igmc.errors").attr("IgmcError"), error.what());
    }
  });
  module.def("instruction_sets", igmc::instruction_sets);
  module.def("use_instruction_set", igmc::use_instruction_set, "name"_a);
  igmc::bind_graph(module);
  igmc::bind_extraction(module);
  igmc::bind_kernel(module);
  igmc::bind_lists(module);
}
