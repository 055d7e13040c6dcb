#pragma once

#include <stipple/georeference.hpp>

#include <functional>
#include <span>
#include <vector>

namespace stipple::inline formats {

/// Returns whether a position means the same point under both georeferences.
bool haveSameFrame(const Georeference& a, const Georeference& b);

/// Returns the direction of the sky at `position`, if the georeference tells. It needs no PROJ.
std::optional<Vec3> skyOf(const Georeference& georeference, const Vec3& position);

/// isOnEarth() returns whether the place's numbers are in range, and checkPlace() throws if they are not.
bool isOnEarth(const Place& place);
void checkPlace(const Place& place);

/// Returns `crs` as files state it. Throws unless splats can lie in it, which they cannot in one of degrees.
std::string checkedCrs(const std::string& crs);

/// Takes positions under one georeference to the same points under another. Neither may be empty. Between two
/// places it needs no PROJ. Several threads may use it at once.
class Reprojection {
public:
    Reprojection(const Georeference& from, const Georeference& to);

    void apply(std::span<Vec3> positions) const;
    Vec3 apply(Vec3 position) const;

    /// Returns the affine map that agrees with the reprojection around `position`.
    Transform near(const Vec3& position) const;

private:
    void addTransform(const Transform& transform);
    void addToGeodetic(const Georeference& from);
    void addFromGeodetic(const Georeference& to);

    std::vector<std::function<void(std::span<Vec3>)>> steps_;
};

/// Returns the transform that puts what lies around `centre` in its place in `frame`. It changes nothing if
/// either georeference is empty.
Transform placementIn(const Georeference& frame, const Georeference& own, const Vec3& centre);

} // namespace stipple::inline formats
