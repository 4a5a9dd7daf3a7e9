// Lets a table of a struct's members prove, at compile time, that it leaves none out.
#pragma once

namespace berth {

template <class Struct, class... Members>
concept TakesMembers = requires(Members... members) { Struct{members...}; };

template <class Struct, class... Members>
concept TakesAnotherMember = requires(Members... members) { Struct{members..., {}}; };

// Whether `Members` are the types of all the aggregate's members, in the order of their
// declaration.
template <class Struct, class... Members>
concept ListsEveryMember =
    TakesMembers<Struct, Members...> && !TakesAnotherMember<Struct, Members...>;

}  // namespace berth
