// A tree of "and", "or" and "not" over leaves: node constraints and job dependencies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace berth {

enum class Junction : std::uint8_t { all, any, negation, leaf };

// Ordered so that "and" is the minimum and "or" the maximum.
enum class Truth : std::uint8_t { no, undecided, yes };

// The default is an empty "all", which always holds.
template <class Leaf>
struct Expression {
    Junction junction = Junction::all;
    Leaf leaf{};
    std::vector<Expression> operands;

    static Expression of(Leaf value) { return {Junction::leaf, std::move(value), {}}; }
    bool empty() const { return junction == Junction::all && operands.empty(); }
};

// The greatest depth_of() that a job may have. Every release reads messages that nest 64 deep, and
// a listing or a launch needs the rest of that.
constexpr int kDeepestExpression = 51;

template <class Leaf>
int depth_of(const Expression<Leaf>& expression) {
    int deepest = 0;
    for (const auto& operand : expression.operands) deepest = std::max(deepest, depth_of(operand));
    return deepest + 1;
}

template <class Leaf, class Judge>
Truth evaluate(const Expression<Leaf>& expression, const Judge& judge) {
    if (expression.junction == Junction::leaf) return judge(expression.leaf);
    const bool any = expression.junction == Junction::any;
    Truth result = any ? Truth::no : Truth::yes;
    for (const auto& operand : expression.operands) {
        const Truth truth = evaluate(operand, judge);
        if (any ? truth > result : truth < result) result = truth;
    }
    if (expression.junction != Junction::negation || result == Truth::undecided) return result;
    return result == Truth::yes ? Truth::no : Truth::yes;
}

template <class Leaf, class Visit>
void each_leaf(const Expression<Leaf>& expression, const Visit& visit) {
    if (expression.junction == Junction::leaf) visit(expression.leaf);
    for (const auto& operand : expression.operands) each_leaf(operand, visit);
}

// Puts the expression `replace(leaf)` in the place of each leaf. A leaf replaced by an empty
// expression is dropped, so that it cannot turn a negation false.
template <class Leaf, class Replace>
auto substitute(const Expression<Leaf>& expression, const Replace& replace)
    -> std::invoke_result_t<Replace, const Leaf&> {
    if (expression.junction == Junction::leaf) return replace(expression.leaf);
    std::invoke_result_t<Replace, const Leaf&> result{.junction = expression.junction};
    for (const auto& operand : expression.operands) {
        auto replaced = substitute(operand, replace);
        if (!replaced.empty()) result.operands.push_back(std::move(replaced));
    }
    if (result.operands.empty()) result.junction = Junction::all;
    return result;
}

}  // namespace berth
