#include "node/hardware/gpu_reader.h"

#include <algorithm>
#include <thread>

#include "base/format.h"

namespace berth::node {
namespace {

constexpr Millis kWaitForCards{250};
constexpr Seconds kOldestLoad{3};

// Unlike std::async, this leaves nothing that waits for the thread.
template <class Work>
auto on_own_thread(Work work) {
    std::packaged_task<decltype(work())()> task(std::move(work));
    auto result = task.get_future();
    std::thread(std::move(task)).detach();
    return result;
}

template <class T>
bool is_ready(const std::future<T>& result, Millis wait) {
    return result.valid() && result.wait_for(wait) == std::future_status::ready;
}

}  // namespace

bool GpuReader::Card::is_overdue(Millis timeout) const {
    return last.took > timeout || (pending.valid() && pending_for.elapsed() > timeout);
}

void GpuReader::Card::collect(Millis wait) {
    if (is_ready(pending, wait)) last = pending.get();
}

GpuAnswer GpuReader::answer(const GpuQuestion& question) {
    read_cards(question);
    read_links(question.timeout);

    GpuAnswer answer{.round = question.round,
                     .has_driver = true,
                     .can_limit_memory = driver_->can_limit_memory()};
    int index = 0;
    for (const Card* card : in_pci_order()) {
        list_card(*card, index, question.timeout, answer);
        // A card that cannot be read keeps its number, so that the others keep theirs.
        index += std::max(static_cast<int>(card->last.reading.gpus.size()), 1);
    }
    name_and_link(answer);
    return answer;
}

// A card whose address is not known stays after the card that the driver lists before it.
std::vector<const GpuReader::Card*> GpuReader::in_pci_order() const {
    std::map<std::pair<PciAddress, unsigned>, const Card*> by_address;
    PciAddress address;
    for (const Card& card : cards_) {
        address = card.last.reading.address.value_or(address);
        by_address[{address, card.index}] = &card;
    }

    std::vector<const Card*> ordered;
    ordered.reserve(cards_.size());
    for (const auto& [place, card] : by_address) ordered.push_back(card);
    return ordered;
}

void GpuReader::read_cards(const GpuQuestion& question) {
    const unsigned count = std::min<unsigned>(driver_->count_cards(), kMostGpusOnNode);
    // A card that comes or goes may change the driver's numbers for all the others.
    if (count != cards_.size()) {
        cards_.clear();
        for (unsigned index = 0; index < count; ++index)
            cards_.push_back({.index = index, .source = driver_->card(index)});
    }

    std::vector<Card*> awaited;
    for (Card& card : cards_) {
        card.collect(Millis{0});
        const bool is_unknown = card.last.round == 0;
        if (!card.is_overdue(question.timeout) && (is_unknown || !card.pending.valid()))
            awaited.push_back(&card);
        if (card.pending.valid()) continue;

        card.pending_for = {};
        card.pending =
            on_own_thread([driver = driver_, source = card.source, round = question.round] {
                Result result{.round = round};
                result.reading = source->read();
                result.took = result.age.elapsed();
                return result;
            });
    }

    const Deadline deadline(kWaitForCards);
    for (Card* card : awaited) card->collect(deadline.remaining());
}

// Cards do not move, so the driver is asked about each pair only once.
void GpuReader::read_links(Millis timeout) {
    if (is_ready(pending_links_, Millis{0})) links_.merge(pending_links_.get());
    if (pending_links_.valid()) return;

    std::map<std::string, unsigned> sound;
    for (const Card& card : cards_) {
        const CardReading& reading = card.last.reading;
        if (reading.gpus.empty() || reading.is_partitioned || card.is_overdue(timeout)) continue;
        const Gpu& gpu = reading.gpus.front().gpu;
        if (gpu.fault.empty()) sound[gpu.uuid] = card.index;
    }
    std::map<Links::key_type, std::pair<unsigned, unsigned>> unknown;
    for (const auto& [from, one] : sound) {
        for (const auto& [to, other] : sound) {
            if (from != to && !links_.contains({from, to})) unknown[{from, to}] = {one, other};
        }
    }
    if (unknown.empty()) return;

    pending_links_ = on_own_thread([driver = driver_, unknown] {
        Links links;
        for (const auto& [uuids, indices] : unknown)
            links[uuids] = driver->link_between(indices.first, indices.second);
        return links;
    });
    if (is_ready(pending_links_, kWaitForCards)) links_.merge(pending_links_.get());
}

void GpuReader::list_card(const Card& card, int first_index, Millis timeout, GpuAnswer& answer) {
    const bool is_overdue = card.is_overdue(timeout);
    const CardReading& last = card.last.reading;
    if (card.last.round == 0 && is_overdue) {
        answer.problem = formatted("the driver does not answer about its GPU {}", card.index);
    } else if (card.last.round == 0) {
        answer.is_complete = false;
    } else if (!last.problem.empty()) {
        answer.problem = last.problem;
    }

    int index = first_index;
    for (GpuReading reading : last.gpus) {
        reading.gpu.index = index++;
        reading.round = card.last.round;
        if (card.last.age.elapsed() > kOldestLoad) reading.load.reset();
        if (is_overdue && reading.gpu.fault_kind == GpuFaultKind::not_ready) {
            reading.gpu.fault = "its driver does not answer";
            reading.gpu.fault_kind = GpuFaultKind::failing;
        }
        answer.gpus.push_back(std::move(reading));
    }
}

void GpuReader::name_and_link(GpuAnswer& answer) const {
    // Some programs take only numbers. But CUDA's numbers are certain only if every card's place is
    // known, and no card is lost or in slices.
    const bool by_number = std::ranges::all_of(cards_, [](const Card& card) {
        const CardReading& reading = card.last.reading;
        return reading.address && !reading.is_partitioned && !reading.gpus.empty() &&
               reading.gpus.front().gpu.fault_kind != GpuFaultKind::failed;
    });

    for (GpuReading& reading : answer.gpus) {
        Gpu& gpu = reading.gpu;
        gpu.cuda_name = by_number ? std::to_string(gpu.index) : gpu.uuid;
        for (const GpuReading& other : answer.gpus) {
            const auto link = links_.find({gpu.uuid, other.gpu.uuid});
            gpu.links.resize(static_cast<std::size_t>(other.gpu.index));
            gpu.links.push_back(link == links_.end() ? 0 : link->second);
        }
    }
}

}  // namespace berth::node
