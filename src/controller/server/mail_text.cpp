#include "controller/server/mail_text.h"

#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "base/mail_header.h"
#include "base/utf8.h"
#include "model/efficiency.h"
#include "model/wording.h"

namespace berth::controller {
namespace {

// A line of mail may have 998 bytes, and a character may have four.
constexpr std::size_t kLongestValue = 200;
constexpr std::size_t kLongestSubjectName = 60;

std::string shortened(std::string_view text, std::size_t characters) {
    const std::string shown = printable(text);
    return count_characters(shown) <= characters
               ? shown
               : formatted("{}...", first_characters(shown, characters));
}

std::string what_happened(const Mail& mail) {
    if (mail.occasion == Mail::Occasion::began) return "began";
    if (mail.occasion == Mail::Occasion::requeued) return "was requeued";
    if (mail.occasion == Mail::Occasion::idle) return "is leaving its GPUs idle";
    if (!mail.array) return describe_ending(mail.view);
    return formatted("ended: {} of {} succeeded", mail.array->succeeded,
                     counted(mail.array->total, "task"));
}

std::string body_of(const Mail& mail) {
    const Job& job = mail.view.job;
    const JobSpec& spec = mail.view.spec();
    std::string text;
    const auto add = [&](std::string_view name, const std::string& value) {
        if (!value.empty()) text += formatted("{:<11}{}\n", name, shortened(value, kLongestValue));
    };
    const auto when = [](Instant at) { return format_time(at, "%Y-%m-%d %H:%M:%S %Z"); };

    if (mail.occasion == Mail::Occasion::idle) text = job.attempt.notice.text + ".\n\n";
    add("name", spec.name);
    add("queue", spec.queue);
    add("asks for", describe(spec.resources));
    add("submitted", when(mail.view.submission->submitted));
    if (mail.array) return text;

    add("nodes", compress_hosts(nodes_of(job.attempt.allocation)));
    if (job.attempt.started) add("started", when(*job.attempt.started));
    if (job.outcome && job.attempt.started) {
        add("ran for", format_duration(job.elapsed(job.outcome->at)));
        add("CPU time", format_duration(std::chrono::round<Seconds>(job.outcome->cpu_time)));
        add("memory", format_size(job.outcome->peak_memory) + " at its peak");
    }
    if (const auto efficiency = efficiency_of(mail.view)) {
        add("used", describe_use(*efficiency));
        add("would fit", fitting_options(*efficiency));
    }
    if (job.attempt.logs) add("output", job.attempt.logs->output.path);
    return text;
}

}  // namespace

Strings recipients_of(const Mail& mail, const Site& site) {
    Strings addresses = mail.view.spec().mail.addresses;
    if (addresses.empty()) addresses = {mail.view.submission->owner.name};
    for (std::string& address : addresses) {
        if (!contains(address, "@") && !site.mail_domain.empty()) address += "@" + site.mail_domain;
    }
    return addresses;
}

std::string message_for(const Mail& mail, const Site& site) {
    const Job& job = mail.view.job;
    const std::string id = mail.array ? std::to_string(job.submission) : job.ref().text();
    const std::string news = formatted("job {} ({}) {}", shortened(id, kLongestSubjectName),
                                       shortened(mail.view.spec().name, kLongestSubjectName),
                                       shortened(what_happened(mail), kLongestValue));
    return formatted(
        "To: {}\nSubject: {}\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
        "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n"
        "{}\nFor more: berth show {}\n",
        join(recipients_of(mail, site), ",\n "),
        mail_header_text(formatted("[{}] {}", site.name, news)), body_of(mail), job.submission);
}

}  // namespace berth::controller
