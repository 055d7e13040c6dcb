#include "cook/edit/recording.hpp"

#include "formats/splat_streams.hpp"

namespace stipple::inline cooking {

Recording::Recording(SplatReader& reader, const Workspace& workspace, const Job& job)
    : header_(reader.header()) {
    std::uint64_t bytes = 0;
    forEachBatch(reader, job, [&](const Splats& splats) {
        sample_.add(splats.items);
        const std::array arrays{asBytes(splats.items), asBytes(splats.sh), asBytes(splats.columnValues),
                                asBytes(splats.motions)};
        for (const ByteView array : arrays)
            bytes += array.size();
        if (bytes <= workspace.memory) {
            batches_.push_back({splats, splats.size()});
            return;
        }
        TempFile& spill = spill_ ? *spill_ : spill_.emplace(workspace.beside);
        batches_.push_back({{}, splats.size(), spill.size()});
        for (const ByteView array : arrays)
            spill.append(array);
    });
    header_.maxCount = sample_.count();
}

bool Recording::read(Splats& batch) {
    if (next_ == batches_.size())
        return false;
    auto& [splats, count, offset] = batches_[next_++];
    if (!offset || !spill_) {
        batch = std::move(splats);
        return true;
    }
    prepareBatch(batch, header_, count);
    std::uint64_t end = *offset;
    for (const std::span<std::uint8_t> array :
         {asWritableBytes(batch.items), asWritableBytes(batch.sh), asWritableBytes(batch.columnValues),
          asWritableBytes(batch.motions)}) {
        spill_->read(end, array);
        end += array.size();
    }
    spill_->discard(*offset, end - *offset);
    return true;
}

void Recording::scan(const Job& job, const std::function<void(std::span<const Splat>)>& visit) const {
    std::vector<Splat> items;
    for (std::size_t done = 0; const auto& [splats, count, offset] : batches_) {
        job.progress(static_cast<double>(done++) / static_cast<double>(batches_.size()));
        if (offset && spill_) {
            items.resize(count);
            spill_->read(*offset, asWritableBytes(items));
        }
        visit(offset ? items : splats.items);
    }
}

} // namespace stipple::inline cooking
