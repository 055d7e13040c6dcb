#include "model_fixture.hpp"

#include "core/math.hpp"

#include <random>

namespace stipple::test {
namespace {

bool isSound(const Model& model) {
    for (const auto& [vertices, indices, material] : model.primitives) {
        if (indices.empty() || indices.size() % 3 != 0 || std::ranges::max(indices) >= vertices.size() ||
            !allFinite(material.baseColor) ||
            (material.texture && *material.texture >= model.textures.size()))
            return false;
        for (const Model::Vertex& vertex : vertices)
            if (!allFinite(vertex.position) || !allFinite(vertex.uv) ||
                !(std::abs(glm::length(toGlm(vertex.normal)) - 1) < 1e-5))
                return false;
    }
    return std::ranges::all_of(model.nodes, [&](const Model::Node& node) {
        return allFinite(node.transform) &&
               (node.primitives.empty() ? node.link.has_value()
                                        : std::ranges::max(node.primitives) < model.primitives.size());
    });
}

/// Digits keep JSON valid, and the other bytes make counts and floats extreme.
std::string mutated(std::string file, std::mt19937& random) {
    if (random() % 16 == 0)
        return file.substr(0, random() % file.size());
    for (auto changes = 1 + random() % 3; changes-- > 0;) {
        const std::size_t place = random() % file.size();
        if (std::isdigit(static_cast<unsigned char>(file[place])))
            file[place] = static_cast<char>('0' + random() % 10);
        else if (random() % 2 == 0)
            file[place] = static_cast<char>(random());
        else
            std::fill(&file[place - place % 4], &file[place] + 1, random() % 2 == 0 ? '\xFF' : '\0');
    }
    return file;
}

} // namespace

Model ModelTest::open(const std::string& source) {
    Model model;
    Job::run(warnings.control(), [&](const Job& job) { model = readModel(source, job); });
    EXPECT_TRUE(isSound(model));
    return model;
}

void ModelTest::expectMutationsAreSafe(const std::string& file,
                                       const std::function<void(const std::string&)>& also) {
    constexpr int kTries = 3000;
    std::mt19937 random(1);
    int refusals = 0;
    for (int i = 0; i < kTries && !HasFailure(); ++i) {
        SCOPED_TRACE(i);
        const std::string bytes = mutated(file, random);
        try {
            if (also)
                also(bytes);
            read(bytes);
        } catch (const Error&) {
            ++refusals;
        }
    }
    EXPECT_GT(refusals, kTries / 10);
    EXPECT_LT(refusals, kTries - kTries / 10);
}

Model sampleModel() {
    Model model = modelOf({quadMesh(), boxMesh({1, 2, 3})}, Transform::compose({1, 2, 3}, {}, {2, 2, 2}));
    model.nodes.push_back({{{{{0, -1, 0}, {1, 0, 0}, {0, 0, 1}}}, {10, 0, 0}}, {1}});
    model.textures = {{2, 1, {255, 0, 0, 255, 0, 0, 255, 128}}};
    model.primitives[0].material = {.baseColor = {1, 0.5F, 0.25F, 1}, .emissive = {0, 0.5F, 0}, .texture = 0};
    model.primitives[0].vertices[1].color = {10, 20, 30, 40};
    return model;
}

void expectSameMeshes(const Model& actual, const Model& expected) {
    EXPECT_EQ(actual.textures, expected.textures);
    ASSERT_EQ(actual.nodes.size(), expected.nodes.size());
    for (std::size_t node = 0; node < actual.nodes.size(); ++node) {
        EXPECT_EQ(actual.nodes[node].transform, expected.nodes[node].transform);
        ASSERT_EQ(actual.nodes[node].primitives.size(), expected.nodes[node].primitives.size());
        for (std::size_t part = 0; part < actual.nodes[node].primitives.size(); ++part) {
            const Model::Primitive& a = actual.primitives[actual.nodes[node].primitives[part]];
            const Model::Primitive& b = expected.primitives[expected.nodes[node].primitives[part]];
            EXPECT_EQ(std::tie(a.material.baseColor, a.material.emissive, a.material.texture),
                      std::tie(b.material.baseColor, b.material.emissive, b.material.texture));
            ASSERT_EQ(a.indices.size(), b.indices.size());
            for (std::size_t corner = 0; corner < a.indices.size(); ++corner) {
                const Model::Vertex& u = a.vertices[a.indices[corner]];
                const Model::Vertex& v = b.vertices[b.indices[corner]];
                ASSERT_EQ(std::tie(u.position, u.color), std::tie(v.position, v.color));
                ASSERT_LT(glm::distance(toGlm(u.normal), toGlm(v.normal)), 0.003);
                ASSERT_LT(std::hypot(u.uv[0] - v.uv[0], u.uv[1] - v.uv[1]), 0.001);
            }
        }
    }
}

} // namespace stipple::test
