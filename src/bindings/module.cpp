// ridgeloss._core: the C++ library, for the Python wrapper. _core.pyi describes it.
#include <pybind11/pybind11.h>  // first, as Python.h has to be

#include <atomic>
#include <deque>
#include <memory>

#include "api/cross_validate.hpp"
#include "api/minimize.hpp"
#include "api/predict.hpp"
#include "arrow.hpp"
#include "checks/checks.hpp"
#include "gil.hpp"
#include "readers/copy.hpp"
#include "readers/matrix.hpp"
#include "rounding.hpp"
#include "views.hpp"

/// Tells this library from the others called _core, for threadpoolctl.
extern "C" PYBIND11_EXPORT void ridgeloss_marker() {}

namespace ridgeloss::python {
namespace {

using std::size_t;

std::atomic<size_t> num_threads{1};

enum class Quantity : std::uint8_t { loss, loss_and_gradient, hessian_product };

/// A named tuple that is made without running Python code.
py::handle evaluation_type() {
    static PyStructSequence_Field fields[] = {
        {"loss", nullptr}, {"gradient", nullptr}, {"total_weight", nullptr}, {nullptr, nullptr}};
    static PyStructSequence_Desc description{"ridgeloss._core.Evaluation", nullptr, fields, 3};
    static auto* const type = reinterpret_cast<PyObject*>(PyStructSequence_NewType(&description));
    return type;
}

py::object make_evaluation(py::object loss, py::object gradient, double total_weight) {
    auto result = py::reinterpret_steal<py::object>(
        PyStructSequence_New(reinterpret_cast<PyTypeObject*>(evaluation_type().ptr())));
    if (!result) throw py::error_already_set();
    PyStructSequence_SetItem(result.ptr(), 0, loss.release().ptr());
    PyStructSequence_SetItem(result.ptr(), 1, gradient.release().ptr());
    PyStructSequence_SetItem(result.ptr(), 2, py::float_(total_weight).release().ptr());
    return result;
}

/// Below this many multiplications, letting go of the GIL would cost more than it frees.
bool is_small(const Data& data, size_t k) {
    constexpr size_t limit = size_t{1} << 15;
    const auto* sparse = std::get_if<Sparse>(&data.x);
    const auto [n, m] = std::visit([](auto& x) { return std::pair(x.rows, x.cols); }, data.x);
    return (sparse ? 8 * sparse->values.size + n + m : n * (m + 4)) * k < limit;
}

/// `what` is for the error, if there is too little memory for it.
template <class Call>
void run(const char* what, bool keeps_gil, Call call, const std::function<bool()>& meanwhile = {}) {
    try {
        keeps_gil ? call(Execution{}) : without_gil(num_threads, call, meanwhile);
    } catch (const std::bad_alloc&) {
        PyErr_Format(PyExc_MemoryError, "there is too little memory for %s", what);
        throw py::error_already_set();
    }
}

py::array_t<double> as_array(const detail::Numbers& numbers) {
    py::array_t<double> array(static_cast<py::ssize_t>(numbers.size()));
    std::copy(numbers.begin(), numbers.end(), array.mutable_data());
    return array;
}

Output allocate(py::object& array, py::array::ShapeContainer shape) {
    py::array_t<double> fresh(std::move(shape));
    array = fresh;
    return {fresh.mutable_data(), static_cast<size_t>(fresh.size())};
}

template <Quantity Wanted>
py::object evaluate_rows(py::handle rows, py::handle w, py::handle intercept, py::handle alpha,
                         py::handle penalty_factor) {
    RowsView view(rows);
    Data& data = view.data();
    const Model model{as_dense(w), as_per_column(alpha), as_per_column(intercept),
                      as_optional_vector(penalty_factor)};

    const auto like = py::reinterpret_borrow<py::array>(w);
    double one_loss = 0, weight = 0;
    py::object loss_object = py::none(), gradient_object = py::none();
    Output loss, gradient;
    if (Wanted != Quantity::hessian_product) {
        loss = like.ndim() == 1 ? Output(&one_loss, 1) : allocate(loss_object, {like.shape(1)});
    } else {
        data.y.reset();
    }
    if (Wanted != Quantity::loss) {
        gradient = allocate(gradient_object, {like.shape(), like.shape() + like.ndim()});
        gradient = Output::row_major(gradient.data, like.shape(0), model.w.cols);
    }

    const auto call = [&](const Execution& execution) {
        weight = evaluate(data, model, loss, gradient, execution);
    };
    run("the sums of the loss and its gradient", is_small(data, model.w.cols), call);
    if (loss.data == &one_loss) loss_object = py::float_(one_loss);
    return make_evaluation(std::move(loss_object), std::move(gradient_object), weight);
}

template <bool WantsSummaries>
py::object minimize_rows(py::handle rows, py::handle alpha, bool fit_intercept,
                         py::handle penalty_factor) {
    RowsView view(rows);
    const Data& data = view.data();
    const Objective objective{as_per_column(alpha), fit_intercept,
                              as_optional_vector(penalty_factor)};
    const size_t m = std::visit([](auto& x) { return x.cols; }, data.x);
    const size_t targets = data.y ? data.y->cols : 1;
    const size_t k = objective.alpha.each ? objective.alpha.each->size : targets;
    py::object theta;
    const size_t size = m + fit_intercept;
    const Output out = Output::row_major(allocate(theta, {size, k}).data, size, k);
    std::vector<detail::Summary> summaries;
    const auto call = [&](const Execution& execution) {
        summaries = detail::minimize_with_summaries(data, objective, out, execution);
    };
    run("the factors and vectors of the minimiser", is_small(data, k + m), call);
    if (!WantsSummaries) return theta;
    py::list list;
    for (const detail::Summary& summary : summaries)
        list.append(py::make_tuple(summary.route, summary.corrections));
    return list;
}

py::object predict_rows(py::handle rows, py::handle theta) {
    RowsView view(rows);
    const Model model{as_dense(theta)};
    const size_t n = detail::shape_of(view.data().x).rows, k = model.w.cols;
    py::object predictions;
    const Output out = Output::row_major(allocate(predictions, {n, k}).data, n, k);
    run("the predictions", is_small(view.data(), k), [&](const Execution& execution) {
        detail::predict_models(view.data().x, model, out, execution);
    });
    return predictions;
}

py::tuple column_moments(py::handle rows) {
    RowsView view(rows);
    std::unique_ptr<detail::Moments> found;
    run("the columns' sums", is_small(view.data(), 1), [&](const Execution& execution) {
        found = std::make_unique<detail::Moments>(detail::column_moments(view.data(), execution));
    });
    return py::make_tuple(found->weight, as_array(found->means), as_array(found->mean_lows),
                          as_array(found->norms));
}

/// A list of the wrapper's Rows.
struct Parts {
    explicit Parts(const py::list& list) {
        for (const py::handle rows : list) data.push_back(views.emplace_back(rows).data());
    }

    std::deque<RowsView> views;
    std::vector<Data> data;
};

py::tuple hand_over(Compressed compressed) {
    auto result = std::make_unique<Compressed>(std::move(compressed));
    const py::capsule owner(result.get(), [](void* p) { delete static_cast<Compressed*>(p); });
    const Compressed& c = *result.release();
    const py::array_t<double, py::array::f_style> factor({c.rows, 1 + c.features + c.targets},
                                                         c.values.data(), owner);
    const Vector centring = c.data().compression.value_or(Compression{}).centring;
    return py::make_tuple(factor, c.total_weight,
                          py::array_t<double>(static_cast<py::ssize_t>(centring.size),
                                              static_cast<const double*>(centring.data)));
}

py::tuple compress_rows(const py::list& list) {
    const Parts parts(list);
    Compressed result;
    run("the compressed factor", false,
        [&](const Execution& execution) { result = compress(parts.data, execution); });
    return hand_over(std::move(result));
}

using Codes = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;

/// A negative code is for a row that is never tested.
detail::Indices as_labels(const Codes& codes) {
    detail::Indices labels(codes.data(), codes.data() + codes.size());
    for (size_t& label : labels) label = label >= labels.size() ? detail::untested : label;
    return labels;
}

py::list compress_folds(py::handle rows, const Codes& codes) {
    RowsView view(rows);
    detail::Indices labels = as_labels(codes);
    std::vector<Compressed> factors;
    run("the factors of the folds", false, [&](const Execution& execution) {
        factors = detail::compress_folds(view.data(), std::move(labels), execution);
    });
    py::list list;
    for (Compressed& factor : factors) list.append(hand_over(std::move(factor)));
    return list;
}

template <bool Predicts>
py::object hold_out(const py::list& list, const Codes& codes, const py::tuple& settings,
                    py::handle progress) {
    const Parts parts(list);
    const Objective objective{as_per_column(settings[0]), settings[1].cast<bool>(),
                              as_optional_vector(settings[2])};
    double share = 0;
    detail::HeldOutRequest request{parts.data, as_labels(codes)};
    if (!progress.is_none()) request.progress = [&](double done) { share = done; };
    const auto report = [&] {
        return progress.is_none() ||
               py::reinterpret_steal<py::object>(PyObject_CallFunction(progress.ptr(), "d", share))
                       .ptr() != nullptr;
    };

    if constexpr (Predicts) {
        size_t n = 0;
        for (const Data& part : parts.data) n += detail::shape_of(part.x).rows;
        py::object predictions;
        const Output out =
            allocate(predictions, {n, detail::count_models(objective, parts.data.at(0))});
        run(
            "the factors of the held-out predictions", false,
            [&](const Execution& execution) {
                detail::predict_held_out(request, objective, out.data, execution);
            },
            report);
        return predictions;
    } else {
        detail::HeldOut found{};
        run(
            "the factors of the cross-validation", false,
            [&](const Execution& execution) {
                found = detail::held_out_errors(std::move(request), objective, execution);
            },
            report);
        py::dict methods;
        for (const auto& [method, count] : found.closed_by) methods[method.c_str()] = count;
        return py::make_tuple(as_array(found.errors), found.weight, methods);
    }
}

void check_values(py::handle rows) {
    RowsView view(rows);
    run("checking the values", false, [&](const Execution& execution) {
        detail::Worker caller(execution);
        detail::check_sizes(view.data());
        detail::find_bad_value(view.data(), caller);
    });
}

py::tuple copy_by_columns(py::handle array) {
    const Dense x = as_dense(array);
    py::array_t<double, py::array::f_style> copy({x.rows, x.cols});
    double* const out = copy.mutable_data();
    bool is_finite = false;
    run("a copy of y_true", false, [&](const Execution& execution) {
        detail::Worker caller(execution);
        is_finite = detail::copy_by_columns(x, out, caller);
    });
    return py::make_tuple(copy, is_finite);
}

void check_borrowed(py::handle x) {
    std::vector<Vector> columns;
    as_matrix(x, columns);
}

void register_errors(py::module_& module) {
    py::register_local_exception<NoWeight>(module, "NoWeight", PyExc_ValueError);
    static const py::handle bad_value =
        py::exception<BadValue>(module, "BadValue", PyExc_ValueError).release();
    py::register_local_exception_translator([](std::exception_ptr error) {
        try {
            std::rethrow_exception(std::move(error));
        } catch (const BadValue& e) {
            const py::object raised = bad_value(e.what());
            raised.attr("argument") = e.argument;
            raised.attr("row") = e.row;
            raised.attr("column") = e.column;
            raised.attr("value") = e.value;
            py::set_error(bad_value, raised);
        }
    });
}

}  // namespace

PYBIND11_MODULE(_core, module, py::mod_gil_not_used()) {
    module.attr("version") = RIDGELOSS_VERSION;
    module.attr("compiler") = RIDGELOSS_COMPILER;
    module.attr("instruction_set") = instruction_set();
    module.attr("Evaluation") = evaluation_type();
    register_errors(module);

    module.def("loss", evaluate_rows<Quantity::loss>);
    module.def("loss_and_gradient", evaluate_rows<Quantity::loss_and_gradient>);
    module.def("hessian_product", evaluate_rows<Quantity::hessian_product>);
    module.def("minimize", minimize_rows<false>);
    module.def("routes", minimize_rows<true>);
    module.def("predict", predict_rows);
    module.def("column_moments", column_moments);
    module.def("compress", compress_rows);
    module.def("compress_folds", compress_folds);
    module.def("held_out_errors", hold_out<false>);
    module.def("held_out_predictions", hold_out<true>);
    module.def("check_values", check_values);
    module.def("copy_by_columns", copy_by_columns);
    module.def("check_borrowed", check_borrowed);
    module.def("check_compressible", check_compressible);
    module.def("round_losses", round_losses);
    module.def("arrow_columns", arrow_columns);
    module.def("get_num_threads", [] { return num_threads.load(); });
    module.def("set_num_threads", [](size_t n) { num_threads = n; });
}

}  // namespace ridgeloss::python
