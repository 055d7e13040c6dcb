#pragma once

#include <stipple/convert.hpp>
#include <stipple/device.hpp>

#include <array>

namespace stipple {

struct PublishOptions {
    /// These options edit the scene before it is published. It is always stood upright, and written as a
    /// Streamed SOG.
    ConvertOptions convert;

    /// By default the title is the name of the first source.
    std::string title;

    /// These credits are shown on the page, before the credits that the sources have. All are plain text.
    std::vector<std::string> credits;

    /// The background is display-encoded red, green and blue, each from 0 to 1.
    std::array<float, 3> background{};

    /// This device draws the poster.
    DeviceOptions device;
};

/// Writes a static site that shows the sources in a browser: `folder/index.html` and all that it needs. The
/// report's path is that of the page. Throws ErrorKind::unsupported if the build lacks the page's viewer.
ConvertReport publish(const std::vector<std::string>& sources, const std::string& folder,
                      const PublishOptions& options = {}, const JobControl& control = {});

} // namespace stipple
