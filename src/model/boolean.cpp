#include "model/boolean.h"

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"

namespace berth {
namespace {

constexpr int kDeepestNesting = 10;

class BooleanParser {
public:
    using Tree = Expression<std::string>;

    explicit BooleanParser(std::string_view text) : whole_(text), rest_(text) {}

    Tree parse() {
        Tree tree = joined(Junction::any, 0);
        if (!trim(rest_).empty()) refuse("a ')' has no '('");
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
        if (depth > kDeepestNesting)
            refuse(formatted("it nests more than {} deep", kDeepestNesting));
        if (accept('!')) return {.junction = Junction::negation, .operands = {operand(depth + 1)}};
        if (!accept('(')) return Tree::of(leaf());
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

    std::string_view whole_;
    std::string_view rest_;
};

}  // namespace

Expression<std::string> parse_boolean(std::string_view text) { return BooleanParser(text).parse(); }

}  // namespace berth
