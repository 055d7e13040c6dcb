#include "stream/simulation.hpp"

#include "core/fail.hpp"

namespace stipple::test {

Ground::Ground(int levels, int chainLength, int frames) : chainLength_(chainLength) {
    const float side = std::exp2(static_cast<float>(levels - 1));
    std::vector nodes{nodeAt(glm::vec2(0), side, levels - 1 + chainLength, {})};
    if (frames > 0) {
        facts_.clip = Clip{frames / 30.0, 30, true};
        nodes[0] = {
            .extent = nodes[0].extent, .firstChild = 1, .childCount = static_cast<std::uint32_t>(frames)};
    }
    for (int frame = 0; frame < frames; ++frame)
        nodes.push_back(nodeAt(glm::vec2(0), side, levels - 1 + chainLength, periodOfFrame(frame, 30)));
    setRoot(std::make_shared<NodePage>(std::move(nodes)));
}

Node Ground::nodeAt(glm::vec2 corner, float side, int level, const Period& period) const {
    const glm::u64vec2 cell(corner / side);
    const std::uint64_t splats = kNodeSplats << std::max(chainLength_ - level, 0);
    // Siblings differ in the lowest bits, and so share a batch.
    const PartId id = (((static_cast<PartId>(level) << 20 | cell.x / 2) << 20 | cell.y / 2) << 4) |
                      cell.x % 2 << 2 | cell.y % 2 << 1 |
                      PartId{period.start / periodOfFrame(0, 30).end} << 50;
    Node node{.extent = {{corner.x, 0, corner.y}, {corner.x + side, 0, corner.y + side}},
              .period = period,
              .splats = splats,
              .content = id,
              .chunks = chunksFor(splats),
              .childCount = level > chainLength_ ? 4U
                            : level > 0          ? 1
                                                 : 0,
              .childPage = level > 0 ? id + 1 : kNoPart,
              .level = static_cast<std::uint8_t>(level)};
    estimateSpacing(node, side * side);
    return node;
}

std::vector<Delivery> Ground::fetch(std::span<const Slice> slices, const Job& job) {
    return deliverEach(slices, job, [&](Delivery& delivery, std::size_t) {
        const Part& part = delivery.slice.part;
        const Node& node = part.node();
        if (part.kind == Part::Kind::content) {
            ++fetched[node.level];
            if (const std::optional<ErrorKind> fault = faultOf ? faultOf(node) : std::nullopt)
                fail(*fault, "ground: level {} is faulty", node.level);
            return;
        }
        const float side = (node.extent.high.x - node.extent.low.x) / (node.childCount == 4 ? 2.0F : 1.0F);
        std::vector<Node> children;
        for (std::uint32_t child = 0; child < node.childCount; ++child)
            children.push_back(nodeAt(glm::vec2(node.extent.low.x, node.extent.low.z) +
                                          side * glm::vec2(child / 2, child % 2),
                                      side, node.level - 1, node.period));
        const auto page = std::make_shared<NodePage>(std::move(children), part.page->shared_from_this());
        pages.push_back(page);
        delivery.link = page;
    });
}

class Simulation::Asset final : public StreamedAsset {
public:
    explicit Asset(Simulation& simulation) : StreamedAsset(simulation.ground), held_(simulation.heldBytes) {}

    bool store(const Delivery& delivery, std::uint64_t limit) override {
        const Part& part = delivery.slice.part;
        if (held_ + source()->bytesOf(part, 1) > limit)
            return false;
        held_ += source()->bytesOf(part, 1);
        part.page->setTable(part.index, 256);
        return true;
    }

    void evict(const Part& part, int /*keptSteps*/) override {
        held_ -= source()->bytesOf(part, 1);
        part.page->setTable(part.index, NodePage::kAbsent);
    }

    int stepsInOpenBlocks(const Part& /*part*/) const override { return 1; }

private:
    std::uint64_t& held_;
};

Simulation::Simulation(int levels, int chainLength, int frames)
    : ground(std::make_shared<Ground>(levels, chainLength, frames)) {
    const auto asset = std::make_shared<Asset>(*this);
    id_ = asset->id();
    scheduler.add(asset);
}

void Simulation::frame(const Camera& camera) {
    now += std::chrono::microseconds(16'667);
    std::array instances{TreeInstance{.root = ground->root()}};
    if (const std::optional<Clip>& clip = ground->facts().clip) {
        instances[0].clip = periodOf(*clip);
        instances[0].instant = instantOf(*clip, time);
    }
    rules.now = std::chrono::duration<double>(now.time_since_epoch()).count();
    cut.advance(instances, {&camera, 1}, rules);
    ViewRequests view{.pages = cut.pages(), .isLive = isLive};
    view.addRay(id_, {}, {toGlm(camera.position), toGlm(camera.rotation)[2]});
    cut.addRequests(0, isLive, view.assets[id_].requests);
    if (auto ahead = isLive ? cut.lookAhead(0) : nullptr)
        view.assets[id_].ahead.push_back(std::move(ahead));

    scheduler.beginRequests(++frames_);
    const Scheduler::Requests requests = scheduler.addRequests(view);
    credit_ = underWay.empty() || isLinkDown ? 0 : credit_ + bytesPerSecond / 60;
    while (!isLinkDown && !underWay.empty()) {
        const std::shared_ptr<Batch> batch = underWay.front();
        const double bytes = batch->isCancelled ? 0 : static_cast<double>(batch->bytes);
        if (bytes > credit_)
            break;
        credit_ -= bytes;
        bytesBrought += bytes;
        underWay.erase(underWay.begin());
        std::atomic<std::uint64_t> read = 0;
        batch->run([] { return false; }, read);
        scheduler.receive(batch, now);
    }
    std::ranges::move(scheduler.advance(cacheLimit, 0, now), std::back_inserter(underWay));
    status = scheduler.statusOf(requests);
    scheduler.takeReleased();
}

int Simulation::settle(const Camera& camera) {
    constexpr int kMostFrames = 1000;
    for (int frames = 1; frames < kMostFrames; ++frames) {
        const std::uint64_t revision = scheduler.revision();
        frame(camera);
        if (underWay.empty() && scheduler.revision() == revision && !cut.hasChanged() && !cut.isFading())
            return frames;
    }
    fail(ErrorKind::limit, "the view does not settle");
}

std::uint64_t Simulation::drawnSplats() const {
    std::uint64_t splats = 0;
    for (const DrawnNode& each : drawn())
        splats += each.node->splats;
    return splats;
}

float Simulation::presenceAt(float x, float z) const {
    float presence = 0;
    for (const DrawnNode& each : drawn()) {
        const auto& [low, high, reach] = each.node->extent;
        presence += x >= low.x && x < high.x && z >= low.z && z < high.z ? each.presence : 0;
    }
    return presence;
}

Camera above(double x, double z, double height) {
    Camera camera{.width = 640, .height = 480, .fx = 480, .fy = 480};
    camera.lookAt({x, -height, z}, {x, 0, z}, {0, 0, 1});
    return camera;
}

} // namespace stipple::test
