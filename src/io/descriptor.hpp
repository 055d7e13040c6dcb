#pragma once

#include "io/bytes.hpp"

#include <string>

namespace stipple::inline io {

/// Throws ErrorKind::io: "`name`: cannot `action`: " and what errno says.
[[noreturn]] void failWithErrno(const std::string& name, std::string_view action);

/// Owns an open file of the operating system. `name` is for messages.
class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept;
    Descriptor& operator=(Descriptor&& other) noexcept;
    ~Descriptor();

    int number() const { return number_; }
    bool isOpen() const { return number_ >= 0; }

    void read(std::uint64_t offset, std::span<std::uint8_t> into, const std::string& name) const;
    void write(std::uint64_t offset, ByteView bytes, const std::string& name) const;

private:
    int number_;
};

} // namespace stipple::inline io
