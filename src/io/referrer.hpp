#pragma once

#include "io/opener.hpp"

namespace stipple::inline io {

/// A referrer is a file that names other files. This is the one place that says where a name leads, and
/// whether it may. Any thread may use it.
class Referrer {
public:
    enum class Trust {
        /// An asset may name files in the folder of the source that it belongs to, and in the allowed folders
        /// and hosts.
        asset,

        /// A scene file on this machine may name anything. A remote one may name anything on its server and
        /// the allowed hosts.
        sceneFile,
    };

    /// `parent` is the file that named this one. A source has none.
    Referrer(std::shared_ptr<Opener> opener, Resource::Description file, const Referrer* parent = nullptr);

    const Resource::Description& file() const { return file_; }

    /// Returns the paths or URLs of the folders that it may name files in, besides the allowed ones.
    const std::vector<std::string>& folders() const { return folders_; }

    /// Returns the location that `name`, a path or a URL, stands for. Throws if the file may not name it.
    std::string locate(const std::string& name, const Job& job, Trust trust = Trust::asset) const;

    /// Opens what an asset names. Throws if the asset has been replaced meanwhile, since the two may then be
    /// of different versions.
    ByteSourcePtr open(const std::string& name, const Job& job) const;

private:
    std::string chooseBase(const std::string& name, const Job& job, Trust trust) const;
    bool mayName(const std::string& location, bool isSpeltOut, Trust trust) const;
    bool isOnOwnServer(const std::string& url) const;

    std::shared_ptr<Opener> opener_;
    Resource::Description file_;
    std::vector<std::string> folders_;

    mutable std::mutex mutex_;
    mutable std::string base_;
};

} // namespace stipple::inline io
