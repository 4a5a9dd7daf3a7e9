// What every request must say about itself. Nothing here has a default, so a new request does not
// compile until its author has decided who may send it.
#pragma once

#include <concepts>
#include <cstdint>

namespace berth {

enum class Sender : std::uint8_t {
    anyone,     // on any host of the cluster, even a user whom that host may not speak for
    user,       // a user whom the host may speak for
    operators,  // an operator, on a trusted host
};

// Whether the bearer of a user's token may send the request for that user. A token must not be able
// to outlive itself, through another token or through a job that it submits, unless its owner has
// made it for submitting. Nor does it administer, unless an operator has made it for that.
enum class ByToken : std::uint8_t {
    refused,
    allowed,
    if_it_may_submit,
    if_it_may_operate,
    if_it_may_run_again
};

// The reply to a request that changes something waits for the next commit. If that reply is lost,
// the command warns that the request may have been carried out.
enum class Effect : std::uint8_t { reads, changes };

// Users take turns at the controller. Among one user's requests, the urgent ones go first, so that
// a cancellation never waits behind that user's own listings.
enum class Pace : std::uint8_t { urgent, ordinary };

struct RequestTraits {
    constexpr RequestTraits(Sender who, ByToken token, Effect what, Pace when)
        : sender(who), by_token(token), effect(what), pace(when) {}

    Sender sender;
    ByToken by_token;
    Effect effect;
    Pace pace;
};

template <class T>
concept DeclaresTraits = requires(const T& request) {
    typename T::ReplyType;
    { request.traits() } -> std::same_as<RequestTraits>;
};

}  // namespace berth
