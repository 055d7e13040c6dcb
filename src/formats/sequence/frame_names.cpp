#include "formats/sequence/frame_names.hpp"

#include "core/fail.hpp"
#include "formats/archive.hpp"
#include "formats/detect.hpp"
#include "io/opener.hpp"
#include "io/paths.hpp"
#include "io/url.hpp"

#include <stipple/clip.hpp>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <numeric>

namespace stipple::inline formats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kNowhere = std::string_view::npos;

std::optional<std::uint64_t> numberIn(std::string_view digits) {
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

/// Returns nothing if the folder cannot be listed.
std::vector<std::string> namesIn(const fs::path& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; entry != end;
         entry.increment(error))
        names.push_back(entry->path().filename().string());
    return names;
}

bool hasIndex(const fs::path& folder) {
    std::error_code absent;
    return std::ranges::any_of(kIndexNames,
                               [&](std::string_view index) { return fs::exists(folder / index, absent); });
}

[[noreturn]] void refuseLength(const std::string& source) {
    fail(ErrorKind::limit, "{}: has more than the limit of {} frames", source, kMaxSequenceFrames);
}

[[noreturn]] void refuseGap(const std::string& source, const std::string& missing) {
    fail(ErrorKind::io,
         "{}: the frame {} is missing, and later ones are there; restore it, or number the frames anew",
         source, missing);
}

/// The numbers rise. They may do so in steps, as when every tenth frame was exported.
void checkNumbers(const std::vector<std::uint64_t>& numbers, const FramePattern& pattern,
                  const std::string& source) {
    if (numbers.size() > kMaxSequenceFrames)
        refuseLength(source);
    std::uint64_t stride = 0;
    for (std::size_t i = 1; i < numbers.size(); ++i)
        stride = std::gcd(stride, numbers[i] - numbers[i - 1]);
    for (std::size_t i = 1; i < numbers.size(); ++i)
        if (numbers[i] - numbers[i - 1] != stride)
            refuseGap(source, pattern.nameOf(numbers[i - 1] + stride));
}

/// A server lists nothing, so the last frame is found by doubling and then by bisection.
std::vector<std::uint64_t> probedNumbers(const FramePattern& pattern, const std::string& source,
                                         const Job& job) {
    constexpr std::uint64_t kProbesPastTheEnd = 2;
    const std::shared_ptr<Opener> opener = Opener::of(job);
    // A server may refuse to list the folder of an unbundled SOG, so its index is asked for.
    const auto exists = [&](std::uint64_t number) {
        const std::string frame = pattern.nameOf(number);
        return opener->exists(frame, job) ||
               (!hasAssetName(pathOf(frame)) && opener->exists(withEnding(frame, "/meta.json"), job));
    };
    const std::uint64_t first = exists(0) ? 0 : 1;
    if (first == 1 && !exists(1))
        return {};
    std::uint64_t present = 1;
    std::uint64_t absent = 2;
    for (; exists(first + absent - 1); absent = std::min<std::uint64_t>(2 * absent, kMaxSequenceFrames + 1))
        if (present = absent; present > kMaxSequenceFrames)
            refuseLength(source);
    while (absent - present > 1) {
        const std::uint64_t middle = std::midpoint(present, absent);
        (exists(first + middle - 1) ? present : absent) = middle;
    }
    // The search may have ended at a gap, which would cut the clip short without a word.
    for (std::uint64_t beyond = 1; beyond <= kProbesPastTheEnd; ++beyond)
        if (exists(first + present + beyond))
            refuseGap(source, pattern.nameOf(first + present));
    std::vector<std::uint64_t> numbers(present);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

std::vector<std::string> framesOfPattern(const FramePattern& pattern, const std::string& source,
                                         const Job& job) {
    std::vector<std::uint64_t> numbers = pattern.numbersOnDisk();
    if (numbers.empty())
        numbers = probedNumbers(pattern, source, job);
    if (numbers.empty() && isUrl(source))
        fail(ErrorKind::io, "{}: names no frames: the server has neither {} nor {}", source,
             pattern.nameOf(0), pattern.nameOf(1));
    if (numbers.empty())
        fail(ErrorKind::io, "{}: names no frames: there is no file such as {}", source, pattern.nameOf(1));
    checkNumbers(numbers, pattern, source);
    std::vector<std::string> frames(numbers.size());
    std::ranges::transform(numbers, frames.begin(),
                           [&](std::uint64_t number) { return pattern.nameOf(number); });
    return frames;
}

/// An entry is a file or an unbundled SOG in a folder.
struct Entry {
    std::string name;

    /// The ending is empty for an unbundled SOG.
    std::string_view ending;
};

/// Returns whether a folder is LEVEL_NUMBER, as the parts of a Streamed SOG are.
bool isPartOfStreamedSog(std::string_view name) {
    return std::ranges::count(name, '_') == 1 && name.find_first_not_of("0123456789_") == kNowhere;
}

std::vector<Entry> entriesIn(const fs::path& folder) {
    std::vector<Entry> entries;
    for (const std::string& name : namesIn(folder)) {
        const std::string_view ending = assetEndingOf(name);
        if (name.starts_with('.') || ending == ".untold")
            continue;
        if (std::error_code absent; !ending.empty() && fs::is_regular_file(folder / name, absent))
            entries.push_back({name, ending});
        else if (!isPartOfStreamedSog(name) && hasIndex(folder / name))
            entries.push_back({name});
    }
    std::ranges::sort(entries, {}, &Entry::name);
    return entries;
}

struct Numbered {
    Entry entry;
    std::uint64_t number = 0;

    /// The pattern names the entry itself, within its folder.
    FramePattern pattern;
};

/// Takes the frame's number from the run of digits that has `skipped` more runs after it.
std::optional<Numbered> numbered(const Entry& entry, int skipped) {
    const std::string_view name = entry.name;
    std::size_t begin = name.size() - entry.ending.size();
    std::size_t end = 0;
    for (int run = 0; run <= skipped; ++run) {
        end = name.substr(0, begin).find_last_of(kDigits) + 1;
        begin = name.substr(0, end).find_last_not_of(kDigits) + 1;
    }
    const std::optional<std::uint64_t> number = numberIn(name.substr(begin, end - begin));
    if (!number || hasEnding(name.substr(0, begin), "_lod"))
        return std::nullopt;
    return Numbered{entry, *number, {entry.name.substr(0, begin), entry.name.substr(end), end - begin}};
}

/// A family lists entries whose names differ only in the number and the ending, in the order of their
/// numbers.
using Family = std::vector<Numbered>;

/// The last run of digits counts, unless that leaves every entry alone, as it does frame_1_v2 and frame_2_v2.
std::vector<Family> familiesOf(const std::vector<Entry>& entries) {
    constexpr int kMostSkipped = 3;
    std::vector<Family> families;
    for (int skipped = 0; skipped <= kMostSkipped && families.empty(); ++skipped) {
        std::map<std::pair<std::string, std::string>, Family> byStem;
        for (const Entry& entry : entries) {
            if (const std::optional<Numbered> member = numbered(entry, skipped)) {
                const auto& [before, after, digits] = member->pattern;
                byStem[{before, after.substr(0, after.size() - entry.ending.size())}].push_back(*member);
            }
        }
        for (auto& [stem, family] : byStem) {
            std::ranges::stable_sort(family, {}, &Numbered::number);
            if (family.front().number != family.back().number)
                families.push_back(std::move(family));
        }
    }
    return families;
}

std::string textOf(const FramePattern& pattern, const fs::path& folder) {
    const std::string place = pattern.digits > 1 ? fmt::format("%0{}d", pattern.digits) : "%d";
    return genericTextOf(folder / (pattern.before + place + pattern.after));
}

void checkFamily(const Family& family, const std::string& folder) {
    const Numbered& first = family.front();
    for (const Numbered& other : family)
        if (other.entry.ending != first.entry.ending)
            fail(ErrorKind::unsupported,
                 "{}: its frames mix formats, as {} and {} do; convert them to one, or name those of one "
                 "format "
                 "by a pattern such as {}",
                 folder, first.entry.name, other.entry.name, textOf(first.pattern, folder));
    if (const auto twin = std::ranges::adjacent_find(family, {}, &Numbered::number); twin != family.end())
        fail(ErrorKind::unsupported, "{}: both {} and {} are frame {}; remove one of them", folder,
             twin->entry.name, std::next(twin)->entry.name, twin->number);
    std::vector<std::uint64_t> numbers(family.size());
    std::ranges::transform(family, numbers.begin(), &Numbered::number);
    checkNumbers(numbers, first.pattern, folder);
}

std::vector<std::string> framesInFolder(const std::string& folder) {
    const std::vector<Family> families = familiesOf(entriesIn(folder));
    if (families.empty())
        return {};
    if (families.size() > 1)
        fail(ErrorKind::unsupported, "{}: holds {} sequences; name one by its pattern, such as {} or {}",
             folder, families.size(), textOf(families[0][0].pattern, folder),
             textOf(families[1][0].pattern, folder));
    checkFamily(families[0], folder);
    std::vector<std::string> frames;
    for (const Numbered& frame : families[0])
        frames.push_back(genericTextOf(fs::path(folder) / frame.entry.name));
    return frames;
}

/// Returns the start of the name in the path that may hold the frame's number.
std::size_t startOfLastName(std::string_view path) {
    const std::size_t last = lengthOfFolder(path);
    if (last < 2 || (last < path.size() && std::ranges::count(kIndexNames, path.substr(last)) == 0))
        return last;
    return lengthOfFolder(path.substr(0, last - 1));
}

} // namespace

std::optional<FramePattern> FramePattern::of(const std::string& text) {
    constexpr std::uint64_t kMostDigits = 20;
    const std::string_view path =
        std::string_view(text).substr(0, isUrl(text) ? text.find_first_of("?#") : kNowhere);
    for (std::size_t sign = path.find('%', startOfLastName(path)); sign != kNowhere;
         sign = path.find('%', sign + 1)) {
        const std::size_t begin = sign + (isUrl(text) && path.substr(sign).starts_with("%25") ? 3 : 1);
        const std::size_t end = std::min(path.find_first_not_of(kDigits, begin), path.size());
        const std::string_view width = path.substr(begin, end - begin);
        const std::uint64_t digits = numberIn(width).value_or(0);
        // In 100%done.ply, and in the %d0 of a URL, the letter belongs to what follows.
        const bool goesOn =
            end + 1 < path.size() && std::isalnum(static_cast<unsigned char>(path[end + 1])) != 0;
        if (path.substr(end).starts_with('d') && !goesOn &&
            (width.empty() || (width[0] == '0' && digits > 0 && digits <= kMostDigits)))
            return FramePattern{text.substr(0, sign), text.substr(end + 1), digits};
    }
    return std::nullopt;
}

std::string FramePattern::nameOf(std::uint64_t number) const {
    return fmt::format("{}{:0{}}{}", before, number, std::max<std::size_t>(digits, 1), after);
}

std::vector<std::uint64_t> FramePattern::numbersOnDisk() const {
    if (isUrl(before))
        return {};
    const std::string folder = before.substr(0, lengthOfFolder(before));
    const std::string_view head = std::string_view(before).substr(folder.size());
    const std::string_view tail = std::string_view(after).substr(0, after.find_first_of(kSeparators));
    std::vector<std::uint64_t> numbers;
    for (const std::string& name : namesIn(folder)) {
        if (name.size() <= head.size() + tail.size())
            continue;
        const auto number =
            numberIn(std::string_view(name).substr(head.size(), name.size() - head.size() - tail.size()));
        if (std::error_code absent; number && nameOf(*number) == folder + name + after.substr(tail.size()) &&
                                    fs::exists(nameOf(*number), absent))
            numbers.push_back(*number);
    }
    std::ranges::sort(numbers);
    return numbers;
}

std::vector<std::string> framesOf(const std::string& source, const Job& job) {
    if (const std::optional<FramePattern> pattern = FramePattern::of(source)) {
        // A URL can have the sign in a file's own name only as %25.
        const bool mayBeLiteral = !isUrl(source) || source.compare(pattern->before.size(), 3, "%25") == 0;
        if (!mayBeLiteral || !Opener::of(job)->exists(source, job))
            return framesOfPattern(*pattern, source, job);
    }
    if (std::error_code absent; isUrl(source) || !fs::is_directory(source, absent) || hasIndex(source))
        return {};
    return framesInFolder(source);
}

} // namespace stipple::inline formats
