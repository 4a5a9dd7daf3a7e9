// Calls into NVML by name, so that a function that an older driver lacks is only an error code.
#pragma once

#include <dlfcn.h>

#include <string>

#include "base/format.h"
#include "node/hardware/nvml.h"

namespace berth::node {

class NvmlCalls {
public:
    explicit NvmlCalls(void* library) : library_(library) {}

    bool has(const char* function) const { return dlsym(library_, function) != nullptr; }

    // Returns NVML's status.
    template <class... Arguments>
    int status_of(const char* function, Arguments... arguments) {
        void* symbol = dlsym(library_, function);
        if (symbol == nullptr) return nvml::kFunctionNotFound;
        const int status = reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...);
        if (status == nvml::kGpuIsLost || status == nvml::kResetRequired) card_failure_ = status;
        return status;
    }

    template <class... Arguments>
    bool call(const char* function, Arguments... arguments) {
        return status_of(function, arguments...) == nvml::kSuccess;
    }

    // For a call whose answer berth needs in order to hand the card out. A card need not support
    // the call, but one that tries and fails is unwell.
    template <class... Arguments>
    bool call_essential(const char* function, Arguments... arguments) {
        const int status = status_of(function, arguments...);
        if (status == nvml::kUnknownError || status == nvml::kTimeout ||
            status == nvml::kInterruptIssue)
            essential_error_ = status;
        return status == nvml::kSuccess;
    }
    int essential_error() const { return essential_error_; }

    // Any call may be the one that says that the card is lost or needs a reset. This is that
    // status, or kSuccess if no call has given one.
    int card_failure() const { return card_failure_; }

    std::string explain(int status) const {
        void* symbol = dlsym(library_, "nvmlErrorString");
        const char* text =
            symbol == nullptr ? nullptr : reinterpret_cast<const char* (*)(int)>(symbol)(status);
        return text == nullptr ? formatted("error {}", status) : text;
    }

private:
    void* library_;
    int card_failure_ = nvml::kSuccess;
    int essential_error_ = nvml::kSuccess;
};

}  // namespace berth::node
