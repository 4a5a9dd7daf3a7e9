#include "model/boolean.h"

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"

namespace berth {
namespace {

constexpr int kDeepestBrackets = 32;
// A dialect may put an "or" in the place of a leaf, and the controller an "and".
constexpr int kDeepestOperators = kDeepestExpression - 3;

class BooleanParser {
public:
    using Tree = Expression<std::string>;

    explicit BooleanParser(std::string_view text) : whole_(text), rest_(text) {}

    Tree parse() {
        Tree tree = joined(Junction::any, 0);
        if (!trim(rest_).empty()) refuse("a ')' has no '('");
        if (depth_of(tree) - 1 > kDeepestOperators)
            refuse_depth(formatted("its operators nest more than {} deep", kDeepestOperators));
        return tree;
    }

private:
    Tree joined(Junction junction, int depth) {
        const char sign = junction == Junction::any ? '|' : '&';
        Tree tree{.junction = junction};
        for (;;) {
            tree.operands.push_back(junction == Junction::any ? joined(Junction::all, depth)
                                                              : operand(depth));
            if (!accept(sign)) break;
            accept(sign);
        }
        if (tree.operands.size() == 1) return std::move(tree.operands.front());
        return tree;
    }

    Tree operand(int depth) {
        bool is_negated = false;
        while (accept('!')) is_negated = !is_negated;
        if (!is_negated) return bracket_or_leaf(depth);
        Tree negation{.junction = Junction::negation};
        negation.operands.push_back(bracket_or_leaf(depth));
        return negation;
    }

    Tree bracket_or_leaf(int depth) {
        if (!accept('(')) return Tree::of(leaf());
        if (depth == kDeepestBrackets)
            refuse_depth(formatted("its brackets nest more than {} deep", kDeepestBrackets));
        Tree inner = joined(Junction::any, depth + 1);
        if (!accept(')')) refuse("a '(' is never closed");
        return inner;
    }

    std::string leaf() {
        std::size_t end = 0;
        int open = 0;
        for (; end < rest_.size(); ++end) {
            const char c = rest_[end];
            if (open == 0 && (c == '&' || c == '|' || c == ')')) break;
            if (c == '(') ++open;
            if (c == ')') --open;
        }
        if (open > 0) refuse("a '(' is never closed");
        const std::string_view text = trim(rest_.substr(0, end));
        if (text.empty()) refuse("an operator lacks an operand");
        rest_.remove_prefix(end);
        return std::string(text);
    }

    bool accept(char sign) {
        rest_ = trim(rest_);
        if (!rest_.starts_with(sign)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    [[noreturn]] void refuse(std::string_view problem) const {
        fail(Code::bad_value, formatted("cannot read {}: {}", in_quotes(whole_), problem),
             "write it like a && (b || c)");
    }

    [[noreturn]] void refuse_depth(std::string_view problem) const {
        fail(Code::bad_value, formatted("cannot read {}: {}", in_quotes(whole_), problem),
             "use fewer brackets");
    }

    std::string_view whole_;
    std::string_view rest_;
};

}  // namespace

Expression<std::string> parse_boolean(std::string_view text) { return BooleanParser(text).parse(); }

}  // namespace berth
