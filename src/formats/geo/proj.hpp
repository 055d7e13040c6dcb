#pragma once

#include <stipple/georeference.hpp>

#include <memory>
#include <span>

// This header has all that Stipple asks of PROJ. The library is opened when it is first needed, since loading
// it would slow the start of every command, and it is never allowed to use the network. Without it these
// throw ErrorKind::unsupported.

namespace stipple::inline formats {

struct CrsFacts {
    enum Kind { projected, geocentric, geographic };

    CrsInfo info;
    Kind kind = projected;

    /// The definition has a form that crsDefinitionIn() takes.
    std::string definition;

    /// A system has heights if it has a third axis of its own.
    bool hasHeights = false;

    /// The unit of x and y has this length, which is 1 for an angle.
    double metresPerUnit = 1;

    /// The system without its heights has this EPSG code, or 0 if it has none.
    int horizontalCode = 0;
};

/// Throws ErrorKind::invalidArgument unless `crs` is a system on the Earth.
CrsFacts factsOfCrs(const std::string& crs);

/// Takes points from one system to another and back, with the easting or the longitude first. It never
/// guesses at a change of datum. Several threads may use it at once.
class CrsOperation {
public:
    enum Direction { forward, inverse };

    CrsOperation(const std::string& from, const std::string& to);
    ~CrsOperation();

    /// Throws if a point lies where the operation does not reach.
    void apply(std::span<Vec3> points, Direction direction) const;

private:
    struct State;

    std::unique_ptr<State> state_;
};

} // namespace stipple::inline formats
