// Reads all of a driver's cards, so that a card that blocks holds up none of the others.
//
// Each card is read on a thread of its own. An answer waits only briefly for those threads, and
// gives the last reading of a card that has not finished. Such a card is not asked again until its
// call has returned. Past the question's timeout it gets a fault, which it keeps until it has been
// read in time again.
#pragma once

#include <future>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "node/hardware/gpu_driver.h"
#include "os/clock.h"

namespace berth::node {

class GpuReader {
public:
    explicit GpuReader(std::shared_ptr<GpuDriver> driver) : driver_(std::move(driver)) {}

    GpuAnswer answer(const GpuQuestion& question);

private:
    struct Result {
        CardReading reading;
        GpuRound round = 0;
        Stopwatch age;  // since the read began
        Millis took{0};
    };
    struct Card {
        unsigned index = 0;
        std::shared_ptr<GpuCard> source;
        std::future<Result> pending;
        Stopwatch pending_for;
        Result last;

        bool is_overdue(Millis timeout) const;
        void collect(Millis wait);
    };
    // By the UUIDs of two cards.
    using Links = std::map<std::pair<std::string, std::string>, int>;

    void read_cards(const GpuQuestion& question);
    void read_links(Millis timeout);
    std::vector<const Card*> in_pci_order() const;
    static void list_card(const Card& card, int first_index, Millis timeout, GpuAnswer& answer);
    void name_and_link(GpuAnswer& answer) const;

    // Shared with the threads, which may never end.
    std::shared_ptr<GpuDriver> driver_;
    std::vector<Card> cards_;
    Links links_;
    std::future<Links> pending_links_;
};

}  // namespace berth::node
