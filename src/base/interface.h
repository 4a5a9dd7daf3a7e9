// Helpers for the two ways in which berth dispatches: interfaces and variants.
#pragma once

namespace berth {

// The base of every abstract class: deleted through a pointer, and never copied.
class Interface {
public:
    Interface() = default;
    Interface(const Interface&) = delete;
    Interface(Interface&&) = delete;
    Interface& operator=(const Interface&) = delete;
    Interface& operator=(Interface&&) = delete;
    virtual ~Interface() = default;
};

// Makes one visitor for std::visit out of several lambdas.
template <class... Lambdas>
struct Overloaded : Lambdas... {
    using Lambdas::operator()...;
};
template <class... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

}  // namespace berth
