#pragma once

#include "core/job.hpp"
#include "core/model.hpp"

// Every reader of meshes runs these checks before it decodes them, and after.

namespace stipple::inline formats {

inline constexpr std::uint64_t kMaxModelVertices = 1 << 27;
inline constexpr std::uint64_t kMaxModelTriangles = 1 << 27;

/// These limits count a primitive once for each node that shows it.
inline constexpr std::uint64_t kMaxPlacedPrimitives = 1 << 20;
inline constexpr std::uint64_t kMaxPlacedTriangles = 1 << 30;

/// Adds up what a file claims, and throws as soon as that passes a limit.
class ModelTally {
public:
    explicit ModelTally(std::string file) : file_(std::move(file)) {}

    void store(std::uint64_t vertices, std::uint64_t triangles);
    void place(std::uint64_t triangles);

private:
    void add(std::uint64_t& total, std::uint64_t count, std::uint64_t limit, std::string_view what) const;

    std::string file_;
    std::uint64_t vertices_ = 0;
    std::uint64_t triangles_ = 0;
    std::uint64_t placedPrimitives_ = 0;
    std::uint64_t placedTriangles_ = 0;
};

/// Makes a model whose indices are in range keep its other promises, and gives normals unit length. A vertex
/// without a usable normal takes that of a triangle it belongs to.
void mend(Model& model, const std::string& file, const Job& job);

} // namespace stipple::inline formats
