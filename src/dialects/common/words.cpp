#include "dialects/common/words.h"

#include "base/format.h"

namespace berth {

bool WordCutter::feed(std::string_view line, int number, std::size_t start) {
    for (std::size_t at = start; at < line.size();) {
        const Glyph glyph = first_glyph(line.substr(at));
        const std::string_view bytes = line.substr(at, glyph.length);
        const Place place{number, static_cast<int>(at), static_cast<int>(glyph.length)};
        at += glyph.length;
        const std::string_view rest = line.substr(at);

        if (glyph.plain == '\\' && trim(rest).empty()) return true;
        if (glyph.plain == 0) continue;
        if (quote_) {
            const bool closes = closes_quote(glyph, rest);
            extend(closes ? "" : bytes, place);
            if (closes) quote_.reset();
        } else if (glyph.plain == '\\') {
            const std::size_t escaped = first_glyph(rest).length;
            extend(rest.substr(0, escaped), {number, place.column, static_cast<int>(escaped) + 1});
            at += escaped;
        } else if (glyph.plain == '"' || glyph.plain == '\'') {
            extend("", place);
            quote_ = glyph;
        } else if (glyph.plain == '#' && (hash_ends_a_word_ || !word_)) {
            break;
        } else if (glyph.plain == ' ' || glyph.plain == '\t') {
            end_word();
        } else {
            extend(bytes, place);
        }
    }
    return false;
}

// Inside plain quotes a curly quote is text, unless no plain quote is left to close them.
bool WordCutter::closes_quote(const Glyph& glyph, std::string_view rest) const {
    if (!quote_ || glyph.plain != quote_->plain) return false;
    return !glyph.pasted || quote_->pasted || rest.find(glyph.plain) == std::string_view::npos;
}

void WordCutter::extend(std::string_view text, Place place) {
    if (!word_) word_ = Word{.place = place};
    word_->text += text;
    if (word_->place.line == place.line) {
        word_->place.length = place.column + place.length - word_->place.column;
    }
}

void WordCutter::end_word() {
    if (word_) words_.push_back(std::move(*word_));
    word_.reset();
}

std::vector<Word> WordCutter::finish() {
    if (quote_ && word_) {
        fail({.code = Code::bad_quoting,
              .message = formatted("the quote in {} is never closed", in_quotes(word_->text)),
              .fix = formatted("add the closing {}", quote_->plain),
              .subject = std::string(1, quote_->plain),
              .value = word_->text,
              .place = word_->place});
    }
    end_word();
    return std::move(words_);
}

}  // namespace berth
