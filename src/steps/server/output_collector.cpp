#include "steps/server/output_collector.h"

namespace berth::steps {
namespace {

// A prompt or a progress bar never ends its line.
constexpr Millis kPartialLineTimeout{100};
constexpr int kReadsAtTheEnd = 16;

}  // namespace

void OutputCollector::add(Fd source, int rank, Stream stream, LineCutter cutter, Fd file) {
    set_nonblocking(source);
    Outflow* flow = stream == Stream::error ? &error_ : &output_;
    sources_.push_back({.pipe = std::move(source),
                        .rank = rank,
                        .flow = flow,
                        .cutter = std::move(cutter),
                        .file = std::move(file)});
}

bool OutputCollector::may_read(const Source& source) const {
    return source.pipe && (source.file || discards_ || source.flow->has_room());
}

void OutputCollector::watch(Poller& poller) {
    for (Source& source : sources_) {
        if (!may_read(source)) continue;
        poller.wake_by(waits_ ? source.held_until : Deadline(Millis{0}));
        poller.when_readable(source.pipe.get(), [&, this] { read(source); });
    }

    // The first source may fill the window, so each has its turn at being first.
    if (!empty()) sources_.splice(sources_.end(), sources_, sources_.begin());
}

void OutputCollector::advance() {
    for (Source& source : sources_) {
        const bool overdue = source.held_until && source.held_until->passed();
        if (!may_read(source) || (waits_ && !overdue)) continue;
        const bool got_more = read(source);
        if (got_more) continue;
        source.held_until.reset();
        pass_on(source, source.cutter.give_up_waiting());
    }
    sources_.remove_if([](const Source& source) {
        return !source.pipe || (!source.file && source.flow->refused());
    });
}

bool OutputCollector::read(Source& source) {
    if (!may_read(source)) return false;
    auto bytes = read_waiting(source.pipe.get());
    if (!bytes && waits_) return false;
    if (!bytes || bytes->empty()) {
        source.pipe = {};
        pass_on(source, source.cutter.finish());
        return false;
    }

    observers_.show(source.rank, source.flow == &error_ ? Stream::error : Stream::output, *bytes);
    std::string text = source.cutter.cut(std::move(*bytes));
    if (!text.empty() || !source.held_until) source.held_until = Deadline(kPartialLineTimeout);
    if (!source.cutter.holds_text()) source.held_until.reset();
    pass_on(source, std::move(text));
    return true;
}

void OutputCollector::pass_on(const Source& source, std::string text) {
    if (source.file) {
        write_all(source.file.get(), text);
    } else if (!text.empty() && !discards_) {
        client_.answer(source.flow->push(std::move(text)));
    }
}

void OutputCollector::drain(int rank) {
    for (Source& source : sources_) {
        if (source.rank != rank) continue;
        for (int reads = 0; reads < kReadsAtTheEnd; ++reads) {
            const bool got_more = read(source);
            if (!got_more) break;
        }
    }
}

void OutputCollector::hear(const Taken& taken) {
    Outflow& flow = taken.stream == Stream::error ? error_ : output_;
    flow.hear(taken);
}

void OutputCollector::send_again() {
    for (const Outflow* flow : {&output_, &error_}) {
        for (const Data& data : flow->untaken()) client_.answer(data);
    }
}

}  // namespace berth::steps
