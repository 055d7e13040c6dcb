#include "mutate.hpp"

#include "formats/dot_stipple/file.hpp"
#include "formats/image/webp_image.hpp"
#include "formats/spz/codec.hpp"
#include "formats/untold/container.hpp"
#include "formats/untoldgs/codec.hpp"
#include "formats/untoldgs/file.hpp"
#include "io/compression.hpp"
#include "io/crc32.hpp"
#include "io/zip.hpp"

#include <stipple/error.hpp>

#include <libdeflate.h>
#include <zstd.h>

#include <utility>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t maxSize); // NOLINT

namespace stipple::fuzz {
namespace {

constexpr std::size_t kGrowth = 256;
constexpr std::size_t kMostUnpackedBytes = 1 << 15;

void mutateFile(std::string& bytes, Random& random);

ByteSourcePtr sourceOver(std::string_view bytes) {
    return memorySource("input", {bytes.begin(), bytes.end()});
}

template <typename T>
T valueAt(const std::string& bytes, std::uint64_t offset) {
    return load<T>(sourceOver(bytes)->read(offset, sizeof(T)).data());
}

template <typename T>
void setValue(std::string& bytes, std::size_t offset, const T& value) {
    bytes.replace(offset, sizeof value, asText(asBytes(std::span(&value, 1))));
}

/// Moves nothing, and stays near bytes that are not zero, since some formats are mostly padding.
void mutateInPlace(std::string& bytes, Random& random) {
    constexpr std::size_t kWindow = 64;
    constexpr std::array<std::uint32_t, 12> kWords{0,          1,          0x10000,    0x7FFFFFFF,
                                                   0x80000000, 0xFFFFFFFF, 0x7F7FFFFF, 0xFF7FFFFF,
                                                   0x7F800000, 0xFF800000, 0x60000000, 0xBF800000};
    constexpr std::array<char, kWindow> kPadding{};
    std::vector<std::size_t> starts;
    for (std::size_t start = 0; start < bytes.size(); start += kWindow)
        if (std::memcmp(&bytes[start], kPadding.data(), std::min(kWindow, bytes.size() - start)) != 0)
            starts.push_back(start);
    if (starts.empty())
        return;

    // Headers and tables come first.
    const std::size_t start = starts[random() % (1 + random() % starts.size())];
    std::string window = bytes.substr(start, kWindow);
    const std::size_t size = window.size();
    if (size >= 4 && random() % 3 == 0)
        setValue(window, random() % (size / 4) * 4, kWords[random() % kWords.size()]);
    else
        mutateBytes(window, size);
    if (window.size() == size)
        bytes.replace(start, size, window);
}

std::string unpacked(Decompressor& stream) {
    std::string content(kMostUnpackedBytes, '\0');
    content.resize(stream.readSome(asWritableBytes(content)));
    return content;
}

void mutateGzip(std::string& bytes, Random& random) {
    GzipDecompressor stream(sourceOver(bytes));
    std::string content = unpacked(stream);
    if (random() % 2 == 0)
        mutateInPlace(content, random);
    else
        mutateBytes(content, content.size() + kGrowth);

    static libdeflate_compressor* const compressor = libdeflate_alloc_compressor(1);
    bytes.resize(libdeflate_gzip_compress_bound(compressor, content.size()));
    bytes.resize(
        libdeflate_gzip_compress(compressor, content.data(), content.size(), bytes.data(), bytes.size()));
}

/// Changes the header or a stream of version 4, and makes the table say what the header implies.
void mutateSpzStreams(std::string& bytes, Random& random) {
    const auto tableOffset = valueAt<spz::TablePointer>(bytes, sizeof(spz::Header)).offset;
    std::vector<std::string> streams(valueAt<spz::Header>(bytes, 0).streamCount);
    std::uint64_t offset = tableOffset + streams.size() * sizeof(spz::TableEntry);
    for (std::size_t i = 0; i < streams.size(); ++i) {
        const auto entry = valueAt<spz::TableEntry>(bytes, tableOffset + i * sizeof(spz::TableEntry));
        streams[i] = unpacked(*zstdDecompressor(sliceOf(sourceOver(bytes), offset, entry.packedSize)));
        offset += entry.packedSize;
    }

    bytes.resize(std::min<std::size_t>(bytes.size(), tableOffset));
    mutateInPlace(streams.empty() || random() % 2 == 0 ? bytes : streams[random() % streams.size()], random);
    const auto header = valueAt<spz::Header>(bytes, 0);
    const bool fitsTheHeader = random() % 4 != 0;
    std::string packed;
    for (std::size_t i = 0; i < std::min(streams.size(), spz::kArrayCount); ++i) {
        const std::uint64_t size = header.count * spz::bytesPerSplat(header)[i];
        if (fitsTheHeader && size <= kMostUnpackedBytes)
            streams[i].resize(size);
        std::string frame(ZSTD_compressBound(streams[i].size()), '\0');
        frame.resize(ZSTD_compress(frame.data(), frame.size(), streams[i].data(), streams[i].size(), 1));
        setValue(bytes, bytes.size(), spz::TableEntry{frame.size(), size});
        packed += frame;
    }
    bytes += packed;
}

void mutateWebp(std::string& bytes, Random& random) {
    ImageSize size = webpSize(*sourceOver(bytes));
    if (4 * size.area() > kMostUnpackedBytes)
        return;
    std::string texels(asText(asBytes(decodeWebp(*sourceOver(bytes)))));
    if (random() % 4 == 0)
        (random() % 2 == 0 ? size.width : size.height) = 1 + random() % 8;
    mutateInPlace(texels, random);
    std::vector<std::array<std::uint8_t, 4>> image(size.area());
    texels.copy(reinterpret_cast<char*>(image.data()), 4 * image.size());
    bytes = asText(encodeWebp(image, size.width, {}));
}

/// Reads the local headers alone, which is enough for what storeInZip writes.
void mutateZip(std::string& bytes, Random& random) {
    constexpr std::size_t kHeaderBytes = 30;
    Input entries;
    for (std::uint64_t offset = 0; valueAt<std::uint32_t>(bytes, offset) == 0x04034B50;) {
        const auto size = valueAt<std::uint32_t>(bytes, offset + 18);
        const auto [nameBytes, extraBytes] = valueAt<std::array<std::uint16_t, 2>>(bytes, offset + 26);
        const std::uint64_t start = offset + kHeaderBytes + nameBytes + extraBytes;
        sourceOver(bytes)->requireRange(start, size);
        entries.push_back({bytes.substr(offset + kHeaderBytes, nameBytes), bytes.substr(start, size)});
        offset = start + size;
    }
    mutateFile((random() % 2 == 0 ? entries.back() : entries[random() % entries.size()]).bytes, random);

    std::vector<NamedBytes> files;
    for (const File& entry : entries)
        files.push_back({entry.name, {entry.bytes.begin(), entry.bytes.end()}});
    bytes = asText(storeInZip(files));
}

void mutateGlb(std::string& bytes, Random& random) {
    constexpr std::size_t kJsonOffset = 20;
    const auto jsonBytes = valueAt<std::uint32_t>(bytes, 12);
    std::string json(asText(sourceOver(bytes)->read(kJsonOffset, jsonBytes)));
    std::string rest = bytes.substr(kJsonOffset + jsonBytes);
    if (random() % 4 == 0)
        mutateInPlace(rest, random);
    else
        mutateFile(json, random);
    bytes = bytes.substr(0, kJsonOffset) + json + rest;
    setValue(bytes, 8, static_cast<std::uint32_t>(bytes.size()));
    setValue(bytes, 12, static_cast<std::uint32_t>(json.size()));
}

/// Changes the manifest, a node or the columns under a node's compression, and mends the checksums above it.
void mutateDotStipple(std::string& bytes, Random& random) {
    const dot_stipple::File file(*sourceOver(bytes));
    dot_stipple::Manifest manifest = file.manifest();
    std::string body = bytes.substr(file.offsetOf({}));
    const std::size_t nodes =
        std::max<std::size_t>(manifest.rootPage.bytes / sizeof(dot_stipple::NodeRecord), 1);
    const std::size_t place = manifest.rootPage.offset + random() % nodes * sizeof(dot_stipple::NodeRecord);
    auto node = valueAt<dot_stipple::NodeRecord>(body, place);
    const auto choice = random() % 3;
    if (choice == 0) {
        std::string record = body.substr(place, sizeof node);
        mutateInPlace(record, random);
        node = valueAt<dot_stipple::NodeRecord>(record, 0);
    } else if (choice == 1) {
        const Bytes packed = sourceOver(body)->read(node.content.offset, node.content.bytes);
        std::string columns(asText(fromZstd(packed, kMostUnpackedBytes).value_or(Bytes{0})));
        mutateInPlace(columns, random);
        const Bytes repacked = zstdOfPieces(std::array{Bytes(columns.begin(), columns.end())});
        node.content = {body.size(), static_cast<std::uint32_t>(repacked.size()), crc32Of(repacked)};
        body += asText(repacked);
    }
    setValue(body, place, node);
    manifest.rootPage.crc =
        crc32Of(sourceOver(body)->read(manifest.rootPage.offset, manifest.rootPage.bytes));
    std::string text = manifestText(manifest);
    if (choice == 2)
        mutateFile(text, random);
    bytes = std::string(asText(dot_stipple::headOf(text, body.size()))) + body;
}

void mutateUntoldgs(std::string& bytes, Random& random) {
    mutateInPlace(bytes, random);
    const ByteSourcePtr source = sourceOver(bytes);
    const auto [header, levels, nodes] = untoldgs::readIndex(*source);
    for (std::size_t level = 0; level < levels.size(); ++level) {
        const std::size_t tableBytes = header.chunkCount * sizeof(untoldgs::ChunkEntry);
        std::size_t offset =
            level == 0 ? header.chunkIndexOffset : header.coarse.indexOffset + (level - 1) * tableBytes;
        for (untoldgs::ChunkEntry entry : levels[level]) {
            const std::uint64_t each = untoldgs::bytesPerSplat(level == 0 ? header.storedShDegree() : 0);
            entry.crc = crc32Of(source->read(entry.payloadOffset, entry.splatCount * each));
            setValue(bytes, std::exchange(offset, offset + sizeof entry), entry);
        }
    }
}

/// A hash of zeros is not checked, so the container can be read without it and then given a true one.
void mutateUntold(std::string& bytes, Random& random) {
    mutateInPlace(bytes, random);
    untold::Header header = valueAt<untold::Header>(bytes, 0);
    setValue(bytes, offsetof(untold::Header, contentHash), untold::Hash{});
    if (random() % 2 == 0)
        return;
    header.contentHash[0] = 1;
    bytes = asText(untold::assemble(header, untold::Container(asBytes(bytes), "input").chunks()));
}

/// A PLY's header is text, whose lines and numbers mean more than its letters.
void mutatePly(std::string& bytes, Random& random) {
    constexpr auto kWords = std::to_array<std::string_view>(
        {"0", "1", "257", "4294967296", "18446744073709551615", "-1", "1e38", "1e308", "nan", "-inf", "char",
         "ushort", "int", "double", "list uchar float", "list double char", "ascii", "binary_big_endian"});
    const auto pieceAt = [&](const char* separators) {
        const std::size_t reach = std::min(bytes.find("end_header"), bytes.size()) + 1;
        const std::size_t begin = bytes.find_last_of(separators, random() % (reach + reach / 4)) + 1;
        return std::pair(begin, std::min(bytes.find_first_of(separators, begin), bytes.size()) - begin);
    };
    const auto [word, wordSize] = pieceAt(" \n");
    const auto [line, lineSize] = pieceAt("\n");
    const std::string text = bytes.substr(line, lineSize + 1);
    if (const auto choice = random() % 5; choice < 2)
        bytes.replace(word, wordSize, kWords[random() % kWords.size()]);
    else if (choice == 2)
        bytes.erase(line, text.size());
    else if (choice == 3)
        bytes.insert(pieceAt("\n").first, text);
    else
        mutateInPlace(bytes, random);
}

void mutateFile(std::string& bytes, Random& random) {
    using Mutator = void (*)(std::string&, Random&);
    constexpr auto kBySignature = std::to_array<std::pair<std::string_view, Mutator>>({
        {"ply", mutatePly},
        {"\x1F\x8B", mutateGzip},
        {"NGSP", mutateSpzStreams},
        {"RIFF", mutateWebp},
        {"PK\3\4", mutateZip},
        {"glTF", mutateGlb},
        {"STIPPLE", mutateDotStipple},
        {"UTGS", mutateUntoldgs},
        {"UNTOLD", mutateUntold},
    });
    if (random() % 5 == 0) {
        mutateBytes(bytes, bytes.size() + kGrowth);
        return;
    }
    try {
        for (const auto& [signature, mutator] : kBySignature) {
            if (bytes.starts_with(signature)) {
                mutator(bytes, random);
                return;
            }
        }
    } catch (const Error&) {
        // The file is past repair, and is a valid test input as it stands.
        return;
    }
    if (!mutateJson(bytes, random))
        mutateInPlace(bytes, random);
}

/// A few bytes may rightly decode to a gigabyte of one colour, which would hide the allocations that are
/// wrong.
bool isLargeImage(const std::string& bytes) {
    try {
        return imageSize(asBytes(bytes), "input").area() > (1 << 18);
    } catch (const Error&) {
        return false;
    }
}

} // namespace

void mutateBytes(std::string& bytes, std::size_t maxSize) {
    const std::size_t size = bytes.size();
    bytes.resize(maxSize);
    bytes.resize(LLVMFuzzerMutate(asWritableBytes(bytes).data(), size, maxSize));
}

void mutate(Input& input, Random& random) {
    std::string& bytes = input[random() % 2 == 0 ? 0 : random() % input.size()].bytes;
    std::string changed = bytes;
    mutateFile(changed, random);
    if (!isLargeImage(changed))
        bytes = std::move(changed);
}

} // namespace stipple::fuzz
