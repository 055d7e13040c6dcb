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

Json jsonOf(const Spread& spread) {
    return {{"median", spread.median}, {"p99", spread.percentile99}, {"max", spread.most}};
}

} // namespace

Spread Spread::of(std::vector<double> values) {
    std::ranges::sort(values);
    const std::size_t count = values.size();
    return {(values[(count - 1) / 2] + values[count / 2]) / 2, values[(99 * count + 99) / 100 - 1],
            values.back()};
}

std::string statsJson(const std::string& device, const std::vector<SavedFrame>& frames) {
    Json list = Json::array();
    for (const auto& [frame, bytesRead, time] : frames) {
        list.push_back({{"drawn", frame.drawn},
                        {"overflow", frame.overflow},
                        {"gpuBytes", frame.gpuBytes},
                        {"bytesRead", bytesRead},
                        {"gpuMs", frame.gpuMs},
                        {"cpuMs", frame.cpuMs},
                        {"selectMs", frame.selectMs},
                        {"budget", frame.budget.capacity},
                        {"settled", frame.settled}});
        if (time)
            list.back()["time"] = *time;
        if (const StreamingStats& streaming = frame.streaming; streaming.fetches > 0)
            list.back()["streaming"] = {{"capacity", streaming.capacity},
                                        {"heldBytes", streaming.heldBytes},
                                        {"shortParts", streaming.shortParts},
                                        {"emptyParts", streaming.emptyParts},
                                        {"pendingBytes", streaming.pendingBytes},
                                        {"deniedBytes", streaming.deniedBytes},
                                        {"failedParts", streaming.failedParts},
                                        {"fetches", streaming.fetches},
                                        {"evictedBytes", streaming.evictedBytes},
                                        {"lateClips", streaming.lateClips},
                                        {"bufferedSeconds", streaming.bufferedSeconds},
                                        {"detailedSeconds", streaming.detailedSeconds}};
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

std::string playbackJson(const std::string& device, const Playback& playback) {
    using Frame = Playback::Frame;
    Json memory = Json::array();
    for (const Playback::Memory& each : playback.memory)
        memory.push_back(
            {{"time", each.time}, {"gpuBytes", each.gpuBytes}, {"processBytes", each.processBytes}});
    Json pictures = Json::array();
    for (const Playback::Picture& picture : playback.pictures)
        pictures.push_back({{"path", picture.path},
                            {"time", playback.frames[picture.frame].time},
                            {"camera", picture.camera},
                            {"late", playback.frames[picture.frame].isLate}});
    Json frames = Json::array();
    for (const Frame& frame : playback.frames)
        frames.push_back({{"time", frame.time},
                          {"gpuMs", frame.gpuMs},
                          {"wallMs", frame.wallMs},
                          {"drawn", frame.drawn},
                          {"late", frame.isLate},
                          {"bufferedSeconds", frame.bufferedSeconds},
                          {"detailedSeconds", frame.detailedSeconds}});
    return textOf({{"device", device},
                   {"seconds", playback.seconds},
                   {"fps", playback.framesPerSecond},
                   {"drawnFrames", playback.frames.size()},
                   {"skippedFrames", playback.skippedFrames},
                   {"lateFrames", playback.countOf(&Frame::isLate)},
                   {"emptyFrames", playback.countOf(&Frame::isEmpty)},
                   {"framesWithHoles", playback.countOf(&Frame::hasHoles)},
                   {"gpuMs", jsonOf(playback.spreadOf(&Frame::gpuMs))},
                   {"wallMs", jsonOf(playback.spreadOf(&Frame::wallMs))},
                   {"drawn", jsonOf(playback.spreadOf(&Frame::drawn))},
                   {"firstPictureMs", playback.firstPictureMs},
                   {"firstPictureBytes", playback.firstPictureBytes},
                   {"bytesRead", playback.bytesRead},
                   {"bytesPerSecond", static_cast<double>(playback.bytesRead) / playback.seconds},
                   {"memory", memory},
                   {"pictures", pictures},
                   {"frames", frames}});
}

std::string scoresJson(const Likeness& overall, const std::vector<Score>& views) {
    Json list = Json::array();
    for (const Score& view : views) {
        list.push_back({{"name", view.name},
                        {"psnr", view.likeness.psnr},
                        {"ssim", view.likeness.ssim},
                        {"blank", !view.counts()}});
        if (view.time)
            list.back()["time"] = *view.time;
    }
    return textOf({{"psnr", overall.psnr}, {"ssim", overall.ssim}, {"views", list}});
}

} // namespace stipple::cli
