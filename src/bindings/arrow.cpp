// A consumer of the Arrow C stream interface, whose structures are a frozen ABI:
// https://arrow.apache.org/docs/format/CStreamInterface.html
#include "arrow.hpp"

#include <pybind11/numpy.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

namespace ridgeloss::python {
namespace {

namespace py = pybind11;
using std::int64_t;

struct Schema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    Schema **children, *dictionary;
    void (*release)(Schema*);
    void* private_data;
};

struct Array {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void** buffers;
    Array **children, *dictionary;
    void (*release)(Array*);
    void* private_data;
};

struct Stream {
    int (*get_schema)(Stream*, Schema*);
    int (*get_next)(Stream*, Array*);
    const char* (*get_last_error)(Stream*);
    void (*release)(Stream*);
    void* private_data;
};

struct Release {
    template <class T>
    void operator()(T* owned) const {
        if (owned->release) owned->release(owned);
        delete owned;
    }
};

/// An extension type gives numbers another meaning, such as a period of time.
bool is_extension(const char* metadata) {
    if (!metadata) return false;
    const auto next_integer = [&] {
        std::int32_t value = 0;
        std::memcpy(&value, metadata, sizeof value);
        metadata += sizeof value;
        return static_cast<std::size_t>(value);
    };
    for (std::size_t texts = 2 * next_integer(); texts > 0; --texts) {
        const std::size_t size = next_integer();
        if (std::string_view(metadata, size) == "ARROW:extension:name") return true;
        metadata += size;
    }
    return false;
}

/// NumPy's code for the type of a column of plain numbers, or 0.
char numpy_code(const Schema& field) {
    constexpr std::string_view arrow = "bcCsSiIlLefg", numpy = "?bBhHiIqQefd";
    const std::size_t found = arrow.find(field.format[0]);
    const bool plain = found != std::string_view::npos && field.format[1] == '\0' &&
                       !field.dictionary && !is_extension(field.metadata);
    return plain ? numpy[found] : '\0';
}

py::array view(const Array& batch, const Array& column, const py::dtype& dtype, py::handle owner) {
    const auto* values = static_cast<const std::uint8_t*>(column.buffers[1]);
    const int64_t first = batch.offset + column.offset;
    if (dtype.kind() != 'b') return {dtype, batch.length, values + first * dtype.itemsize(), owner};

    py::array_t<bool> unpacked(batch.length);
    bool* out = unpacked.mutable_data();
    for (int64_t i = first; i < first + batch.length; ++i) *out++ = (values[i / 8] >> i % 8) & 1;
    return {std::move(unpacked)};
}

}  // namespace

py::object arrow_columns(const py::capsule& capsule) {
    auto* stream = static_cast<Stream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
    if (!stream) throw py::error_already_set();

    const std::unique_ptr<Schema, Release> schema(new Schema{});
    if (stream->get_schema(stream, schema.get()) != 0) return py::none();
    std::vector<py::dtype> dtypes;
    for (int64_t j = 0; j < schema->n_children; ++j) {
        const char code = numpy_code(*schema->children[j]);
        if (!code) return py::none();
        dtypes.emplace_back(static_cast<int>(code));
    }

    py::list columns;
    for (;;) {
        std::unique_ptr<Array, Release> next(new Array{});
        if (stream->get_next(stream, next.get()) != 0) return py::none();
        if (!next->release) return {std::move(columns)};
        const py::capsule owner(next.get(), [](void* p) { Release{}(static_cast<Array*>(p)); });
        const Array& batch = *next.release();
        for (std::size_t j = 0; j < dtypes.size() && batch.length > 0; ++j) {
            const Array& column = *batch.children[j];
            if (column.null_count != 0 && column.buffers[0]) return py::none();
            columns.append(view(batch, column, dtypes[j], owner));
        }
    }
}

}  // namespace ridgeloss::python
