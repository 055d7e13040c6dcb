#include "load/asset_facts.hpp"

#include "formats/untoldgs/layout.hpp"
#include "load/wide_record.hpp"

namespace stipple::inline loading {

std::uint64_t AssetFacts::recordBytes() const {
    return encoding == Encoding::wide ? sizeof(WideRecord) : untoldgs::kRecordBytes;
}

std::uint64_t AssetFacts::shBytes() const {
    return encoding == Encoding::wide ? sizeof(std::uint32_t) * wideShWords(storedShDegree)
                                      : 3 * shCoefficientCount(storedShDegree);
}

} // namespace stipple::inline loading
