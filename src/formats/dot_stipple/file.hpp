#pragma once

#include "formats/dot_stipple/layout.hpp"
#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"

namespace stipple::inline formats::dot_stipple {

/// The manifest is what a file says of itself before its body.
struct Manifest {
    int shDegree = 0;

    /// Each level has the count of splats in the scene's cut at that level, the finest first.
    std::vector<std::uint64_t> levels;
    std::uint64_t environmentSplats = 0;

    /// The capture has no environment, since that is the second tree.
    Capture capture;

    Range rootPage;

    /// Sections are further ranges, which a later version may add and this one only verifies.
    std::vector<Range> sections;

    /// The first nodes of the root page are the root of the scene, and that of any environment.
    std::uint32_t rootCount() const { return environmentSplats > 0 ? 2 : 1; }
};

/// A page holds nodes. The children of those that have no child page follow in it, in their parents' order.
struct Page {
    std::vector<NodeRecord> nodes;
    std::vector<std::uint32_t> firstChildren;
    std::uint64_t offset = 0;
};

/// Holds a whole tree's nodes in memory, while their content stays where it is.
struct StoredTree {
    NodeRecord record;
    std::vector<StoredTree> children;

    /// The content's range lies in the source with this number.
    std::size_t source = 0;
};

/// Makes sense of a file's bytes, which the caller reads. Any bytes are safe, and any number of threads may
/// use it. A fault throws ErrorKind::corrupt, and says where it lies.
class File {
public:
    /// Reads the header and the manifest.
    explicit File(const ByteSource& source);

    const std::string& name() const { return name_; }
    const Header& header() const { return header_; }
    const Manifest& manifest() const { return manifest_; }

    /// Returns where a range starts in the file.
    std::uint64_t offsetOf(const Range& range) const {
        return sizeof header_ + header_.manifestBytes + range.offset;
    }

    Bytes read(const ByteSource& source, const Range& range) const {
        return source.read(offsetOf(range), range.bytes);
    }

    /// `parent` is null for the root page.
    Page decodePage(const NodeRecord* parent, ByteView bytes) const;

    /// Returns the node's splats with SH up to `shDegree`, relative to the capture's origin. They are a clip
    /// only if they move.
    Splats decodeContent(const NodeRecord& node, ByteView bytes, int shDegree) const;

    /// Reads every page, and returns the scene's tree and any environment's. With a `moment` of a clip, the
    /// nodes of other times are blank.
    std::vector<StoredTree> readTrees(const ByteSource& source, const Job& job,
                                      std::optional<Tick> moment = {}) const;

    /// Checks that every byte belongs to one range, and decodes or checks each range.
    void verify(const ByteSource& source, const Job& job) const;

    /// Throws unless the bytes have the range's checksum. `what` names them in the message.
    void check(const Range& range, ByteView bytes, std::string_view what) const;

private:
    bool liesInBody(const Range& range) const;
    [[noreturn]] void refuse(const Range& range, std::string_view what, std::string_view fault) const;

    std::string name_;
    Header header_;
    Manifest manifest_;
};

/// Appends the nodes of a cut at `level`: those of that level or below whose parents are above it.
void addCut(const StoredTree& tree, std::uint32_t level, std::vector<NodeRecord>& nodes);

/// Returns the highest level that has splats.
std::uint32_t topLevelOf(const StoredTree& tree);

std::uint64_t splatsAt(const StoredTree& tree, std::size_t level);

std::string manifestText(const Manifest& manifest);

/// Throws ErrorKind::limit if a reader would refuse the manifest. `name` is the output's.
void checkReadable(const std::string& manifest, const std::string& name);

/// Returns whether a reader accepts the node's own values, wherever it lies in the tree.
bool isInRange(const NodeRecord& node, const Capture& capture);

/// Returns all that comes before the body: the header and the manifest.
Bytes headOf(const std::string& manifest, std::uint64_t bodyBytes);

} // namespace stipple::inline formats::dot_stipple
