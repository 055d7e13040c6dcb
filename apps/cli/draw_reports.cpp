#include "draw_reports.hpp"

#include <nlohmann/json.hpp>

namespace stipple::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string textOf(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

void addOverdraw(Json& object, const char* key, const std::optional<OverdrawStats>& overdraw) {
    if (overdraw)
        object[key] = {
            {"evaluated", overdraw->evaluated}, {"blended", overdraw->blended}, {"pairs", overdraw->pairs}};
}

} // namespace

std::string statsJson(const std::string& device, const std::vector<SavedFrame>& frames) {
    Json list = Json::array();
    for (const auto& [frame, bytesRead] : frames) {
        list.push_back({{"drawn", frame.drawn},
                        {"overflow", frame.overflow},
                        {"gpuBytes", frame.gpuBytes},
                        {"bytesRead", bytesRead},
                        {"gpuMs", frame.gpuMs},
                        {"cpuMs", frame.cpuMs},
                        {"selectMs", frame.selectMs},
                        {"budget", frame.budget.capacity},
                        {"settled", frame.settled}});
        if (const StreamingStats& streaming = frame.streaming; streaming.fetches > 0)
            list.back()["streaming"] = {
                {"capacity", streaming.capacity},         {"heldBytes", streaming.heldBytes},
                {"shortParts", streaming.shortParts},     {"emptyParts", streaming.emptyParts},
                {"pendingBytes", streaming.pendingBytes}, {"deniedBytes", streaming.deniedBytes},
                {"failedParts", streaming.failedParts},   {"fetches", streaming.fetches},
                {"evictedBytes", streaming.evictedBytes}};
        if (frame.meshMs > 0)
            list.back()["meshMs"] = frame.meshMs;
        addOverdraw(list.back(), "overdraw", frame.overdraw);
    }
    return textOf({{"device", device}, {"frames", list}});
}

std::string timingsJson(const std::string& device, const std::vector<Timing>& views) {
    Json list = Json::array();
    for (const Timing& view : views) {
        Json stages = Json::object();
        for (const FrameStats::Stage& stage : view.stats.stages)
            stages[stage.name] = stage.gpuMs;
        list.push_back({{"name", view.name},
                        {"gpuMs", view.stats.gpuMs},
                        {"wallMs", view.wallMs},
                        {"cpuMs", view.stats.cpuMs},
                        {"drawn", view.stats.drawn},
                        {"gpuBytes", view.stats.gpuBytes},
                        {"stages", stages}});
        if (view.stats.meshMs > 0)
            list.back()["meshMs"] = view.stats.meshMs;
        addOverdraw(list.back(), "overdraw", view.stats.overdraw);
        addOverdraw(list.back(), "overdrawWithoutStop", view.withoutStop);
    }
    return textOf({{"device", device}, {"views", list}});
}

std::string scoresJson(const Likeness& overall, const std::vector<Score>& views) {
    Json list = Json::array();
    for (const Score& view : views)
        list.push_back({{"name", view.name},
                        {"psnr", view.likeness.psnr},
                        {"ssim", view.likeness.ssim},
                        {"blank", !view.counts()}});
    return textOf({{"psnr", overall.psnr}, {"ssim", overall.ssim}, {"views", list}});
}

} // namespace stipple::cli
