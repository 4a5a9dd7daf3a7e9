// How the files in this folder give every member of a message its number on the wire and on disk.
//
// A released number keeps its meaning for ever: give a new member the next free number, and never
// reuse the number of a member that has gone. A reader skips numbers that it does not know, and a
// member that is missing keeps its default.
//
// List the members in the order of their declaration. The codec does not compile if a list leaves a
// member out or uses a number twice.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace berth::schema {

// So that one function lists a type's members both for reading and for writing.
template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

template <class T, std::uint32_t Number>
struct Field {
    using Type = std::remove_const_t<T>;
    static constexpr std::uint32_t kNumber = Number;

    T& value;
};

template <std::uint32_t Number, class T>
Field<T, Number> field(T& value) {
    return {value};
}

// One alternative of a variant.
template <std::uint32_t Number, class T>
struct Kind {
    using Type = T;
    static constexpr std::uint32_t kNumber = Number;
};

template <class... Alternatives>
struct OneOf {};

// Specialised for each variant that is sent, to derive from the OneOf that numbers its
// alternatives.
template <class Variant>
struct Kinds;

}  // namespace berth::schema
