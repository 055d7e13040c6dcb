#include "cook/decimate.hpp"
#include "cook/edit/filter.hpp"
#include "cook/untoldgs_cook.hpp"
#include "core/fail.hpp"
#include "formats/open.hpp"
#include "formats/output/guard.hpp"
#include "formats/splat_streams.hpp"
#include "formats/untoldgs/layout.hpp"

#include <stipple/cook.hpp>

namespace stipple {
namespace {

std::unique_ptr<SplatReader> openAtDegree(const std::string& source, const CookOptions& options,
                                          const Job& job) {
    const int wanted = std::min(options.shDegree.value_or(untoldgs::kMaxDegree), untoldgs::kMaxDegree);
    ReadOptions read = options.read;
    read.columns = false;
    read.maxShDegree = std::min(read.maxShDegree, options.shDegree.value_or(kMaxShDegree));
    auto reader = openReader(source, read, job);
    if (options.shDegree && reader->header().shDegree < wanted)
        fail(ErrorKind::unsupported, "{}: has SH degree {}, so it cannot be cooked at degree {}", source,
             reader->header().shDegree, wanted);
    return reader;
}

CookReport cookWithin(const std::string& source, const std::string& output, const CookOptions& options,
                      const Job& job) {
    OutputSet outputs = guardedOutput({output, Content::splats, {options.overwrite}, {source}}, job);
    auto reader = openAtDegree(source, options, job);
    const std::uint64_t stored = reader->header().maxCount;
    FilterCounts counts;
    reader = filtered(std::move(reader), {options.minOpacity, options.transform, options.crop}, counts, job);
    reader = fittedTo(kUntoldgsLimits, std::move(reader), false, job);

    Workspace workspace(options.memory, output);
    const bool overBudget = options.maxSplats > 0 && stored > options.maxSplats;
    const double budgeted = overBudget ? 0.4 : 0;
    if (overBudget) {
        workspace = workspace.half();
        reader = decimated(*reader, {.count = options.maxSplats}, {.effort = options.effort}, workspace,
                           job.part(0, budgeted));
    }

    CookReport report =
        writeUntoldgs(std::move(reader), outputs, output, options, workspace, job.part(budgeted, 0.98));
    job.part(0.98, 1, "commit").progress(0);
    job.throwIfCancelled();
    outputs.commit();

    report.inputSplats = stored;
    report.droppedByOpacity = counts.tooFaint;
    report.droppedByCrop = counts.cropped;
    report.mergedForBudget =
        overBudget && counts.kept > options.maxSplats ? counts.kept - options.maxSplats : 0;
    report.droppedAsUnusable =
        stored - counts.tooFaint - counts.cropped - report.mergedForBudget - report.tiers[0].splats;
    return report;
}

} // namespace

CookReport cook(const std::string& source, const std::string& output, const CookOptions& options,
                const JobControl& control) {
    if (!hasEnding(output, ".untoldgs"))
        fail(ErrorKind::invalidArgument, "{}: the output must end in .untoldgs", output);
    checkCookOptions(options);
    CookReport report;
    Job::run(control, [&](const Job& job) {
        report = cookWithin(source, output, options, options.allowLoss ? job : job.refusing(Severity::loss));
    });
    // The files are in place, so it is too late to be cancelled.
    if (control.onProgress)
        control.onProgress({"commit", 1});
    return report;
}

} // namespace stipple
