// What all bindings share: flat arrays in and out, with the GIL released for the work.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "guide/commons.hpp"
#include "packed/unpack.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace igmc {

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
Span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

// NumPy's dense ids are signed. A negative one becomes huge here, and fails the range checks.
inline Span<const uint32_t> view_ids(const Array<int32_t>& ids) {
  return {reinterpret_cast<const uint32_t*>(ids.data()), static_cast<size_t>(ids.size())};
}

// Writable in type only, where the array is not ours: it may lie in read-only shared memory.
template <class T>
Span<T> span(const Array<T>& array) {
  return {const_cast<T*>(array.data()), static_cast<size_t>(array.size())};
}

template <class T>
Array<T> to_array(std::vector<T>&& values) {
  auto* owned = new std::vector<T>(std::move(values));
  py::capsule owner(owned, [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  return Array<T>(owned->size(), owned->data(), owner);
}

using ShapeTuple = std::tuple<uint32_t, uint32_t, uint32_t>;

inline Shape to_shape(const ShapeTuple& shape) {
  return {std::get<0>(shape), std::get<1>(shape), std::get<2>(shape)};
}

// A graph, and the arrays that it reads in place.
struct HeldGraph {
  Graph graph;
  py::object arrays;
  std::shared_ptr<Commons> commons;  // shared with all that are edited from it
};

void bind_graph(py::module_& module);
void bind_extraction(py::module_& module);
void bind_kernel(py::module_& module);
void bind_lists(py::module_& module);

}  // namespace igmc
