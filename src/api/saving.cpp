// The stored form of a Compressed. Saved numbers must load in every later release, so any change to
// this layout raises the version, and teaches read() the earlier ones. Version 1:
//
//     1, rows, features, targets, total_weight, its low part, the sizes of the last two arrays,
//     values, centring (or none), the low parts of values (or none)
#include <string>

#include "checks/checks.hpp"
#include "readers/centring.hpp"

namespace ridgeloss {
namespace {

using namespace detail;

constexpr double version = 1;
constexpr size_t header_size = 8;

[[noreturn]] void refuse(const std::string& cause) {
    throw std::invalid_argument("numbers are not those of Compressed::save: " + cause);
}

size_t as_size(double number) {
    if (number < 0 || number > 0x1p48 || number != std::floor(number)) refuse("a size is damaged");
    return static_cast<size_t>(number);
}

}  // namespace

std::vector<double> Compressed::save() const {
    check_sizes(data());
    const auto count = [](size_t size) { return static_cast<double>(size); };
    const std::vector<double>&centring = workspace.centring_, &lows = workspace.lows_;
    std::vector<double> numbers{version,
                                count(rows),
                                count(features),
                                count(targets),
                                total_weight,
                                workspace.weight_remainder_,
                                count(centring.size()),
                                count(lows.size())};
    for (const auto* part : {&values, &centring, &lows})
        numbers.insert(numbers.end(), part->begin(), part->end());
    return numbers;
}

Compressed Compressed::Workspace::read(const Vector& saved) {
    check_pointer("numbers", saved);
    if (saved.size < header_size) refuse("there are only " + std::to_string(saved.size));
    find_bad_value("numbers", saved, true);
    size_t at = 0;
    const auto take = [&](size_t count) {
        std::vector<double> part(count);
        kernels().widen(slice(saved, {at, at + count}), part.data());
        at += count;
        return part;
    };
    const std::vector<double> header = take(header_size);
    if (header[0] != version)
        refuse("their format version is not 1, the only one that this release reads");

    Compressed c{as_size(header[1]), as_size(header[2]), as_size(header[3]), header[4]};
    const size_t centring = as_size(header[6]), lows = as_size(header[7]);
    const size_t values = as_size(header[1] * (1 + header[2] + header[3]));
    if ((centring != 0 && centring != Centring::size_for(c.features + c.targets)) ||
        (lows != 0 && lows != values))
        refuse("a size is damaged");
    const size_t size = header_size + values + centring + lows;
    if (saved.size != size)
        refuse("there are " + std::to_string(saved.size) + ", not " + std::to_string(size));

    c.values = take(values);
    c.workspace.centring_ = take(centring);
    c.workspace.lows_ = take(lows);
    c.workspace.weight_remainder_ = header[5];
    check_sizes(c.data());
    return c;
}

}  // namespace ridgeloss
