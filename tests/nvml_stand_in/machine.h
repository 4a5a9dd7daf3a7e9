// The machine that the stand-in for libnvidia-ml.so.1 pretends to be. Every call reads the file
// that $NVML_STAND_IN names, so a test can change the machine at any moment. UUID names a card or a
// slice.
//
//   gpu UUID PCI-BUS MIB MODEL...       in the driver's order, which also numbers /dev/nvidiaN
//   reserved UUID MIB                   what the driver keeps for itself
//   near UUID THREAD                    a CPU thread that it is close to
//   island UUID N                       cards with the same N have NVLink between them
//   mig UUID                            the card is in MIG mode
//   slice CARD-UUID INSTANCE UNITS MIB PROFILE UUID
//
//   compute UUID PID MIB [PERCENT]      a process on that card; likewise "graphics"
//   client UUID PID MIB [PERCENT]       a compute process that is listed only while it is alive
//   busy UUID PERCENT [MIB [PERCENT]]   utilisation, memory in use and the memory's utilisation;
//                                       without this line, the card does not say
//   power UUID WATTS LIMIT
//
//   lost UUID                           the card has fallen off the bus
//   failed UUID                         its memory has failed
//   recovery UUID ACTION                NVIDIA's verdict; without this line, there is none
//   xid UUID NUMBER                     each such line is one event
//   fabric UUID STATE STATUS
//   answers UUID FUNCTION STATUS        what one function returns, such as GetMemoryInfo_v2
//   blocks UUID                         its calls wait until this line has gone; "all" for any call
//   crashes                             any call kills the process
//   mismatch                            the library does not match the kernel's module
#pragma once

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace stand_in {

// The words of a line, after its first.
struct Line {
    std::vector<std::string> words;

    const std::string& uuid() const { return words.at(0); }
    // 0 for one that is left out.
    std::uint64_t number(std::size_t at) const {
        return at < words.size() ? std::stoull(words[at]) : 0;
    }
    unsigned small(std::size_t at) const { return static_cast<unsigned>(number(at)); }
    std::uint64_t bytes(std::size_t at) const { return number(at) << 20U; }
    std::string text_from(std::size_t at) const {
        std::string text = words.at(at);
        for (++at; at < words.size(); ++at) text += " " + words[at];
        return text;
    }
};

inline std::string machine_file() {
    const char* path = std::getenv("NVML_STAND_IN");
    return path == nullptr ? "" : path;
}

inline std::vector<Line> lines_of(const std::string& kind, const std::string& uuid = {}) {
    std::ifstream file(machine_file());
    std::vector<Line> lines;
    for (std::string text; std::getline(file, text);) {
        if (!text.starts_with(kind + " ") && text != kind) continue;
        std::istringstream words(text.substr(kind.size()));
        Line line;
        for (std::string word; words >> word;) line.words.push_back(word);
        if (uuid.empty() || line.uuid() == uuid) lines.push_back(line);
    }
    return lines;
}

inline bool has(const std::string& kind, const std::string& uuid = {}) {
    return !lines_of(kind, uuid).empty();
}

}  // namespace stand_in
