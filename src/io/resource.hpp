#pragma once

#include "core/job.hpp"
#include "io/bytes.hpp"

#include <memory>
#include <string>

namespace stipple::inline io {

/// A resource is a file, wherever it lies. It may outlive the job that opened it, so each read names the job
/// that it is for. Any number of threads may read at once.
class Resource {
public:
    struct Description {
        /// The file can be opened again by this path or URL.
        std::string location;

        /// Messages use this name, which leaves out a URL's password and query.
        std::string name;

        std::uint64_t size = 0;

        /// This changes when the file does. It is empty if there is no way to tell.
        std::string identity;

        /// This is true if each read is a round trip.
        bool isRemote = false;

        /// Redirects or symbolic links led here from `location`. It is empty if there were none.
        std::string target;

        /// This is true if the file came through a pipe, and so lies in no folder and cannot be opened again.
        bool isPiped = false;
    };

    explicit Resource(Description description) : description_(std::move(description)) {}
    virtual ~Resource() = default;

    const Description& description() const { return description_; }

    /// The range must lie within the size. Counts what it takes from the disk or the network. Throws if the
    /// file has changed since it was opened.
    virtual void read(std::uint64_t offset, std::span<std::uint8_t> into, const Job& job) const = 0;

    /// Gives the same hint as ByteSource::doneBefore().
    virtual void doneBefore(std::uint64_t /*offset*/) const {}

private:
    Description description_;
};

using ResourcePtr = std::shared_ptr<const Resource>;

/// These are the files to look for when a source turns out to be a folder.
using IndexNames = std::span<const std::string_view>;

} // namespace stipple::inline io
