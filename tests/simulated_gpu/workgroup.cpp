#include "simulated_gpu/workgroup.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace stipple::test {
namespace {

using Word = std::uint32_t;
using Words = std::span<const Word>;

// These numbers are from the SPIR-V specification.
enum Opcode : std::uint8_t {
    kExecutionMode = 16,
    kTypeBool = 20,
    kTypeInt = 21,
    kTypeFloat = 22,
    kTypeVector = 23,
    kTypeArray = 28,
    kTypeStruct = 30,
    kTypePointer = 32,
    kConstantTrue = 41,
    kConstantFalse = 42,
    kConstant = 43,
    kSpecConstantTrue = 48,
    kSpecConstantFalse = 49,
    kSpecConstant = 50,
    kSpecConstantComposite = 51,
    kSpecConstantOp = 52,
    kVariable = 59,
    kDecorate = 71,
    kCompositeExtract = 81,
    kAdd = 128,
    kMultiply = 132,
    kDivide = 134,
    kLogicalOr = 166,
    kSelect = 169,
    kShiftLeft = 196,
};

constexpr std::size_t kHeaderWords = 5;
constexpr Word kLocalSizeMode = 17;
constexpr Word kSpecIdDecoration = 1;
constexpr Word kBuiltInDecoration = 11;
constexpr Word kWorkgroupSizeBuiltIn = 25;
constexpr Word kWorkgroupStorage = 4;

struct Layout {
    Word bytes = 0;
    Word alignment = 1;

    Word stride() const { return (bytes + alignment - 1) / alignment * alignment; }

    void append(const Layout& member) {
        bytes = Layout{bytes, member.alignment}.stride() + member.bytes;
        alignment = std::max(alignment, member.alignment);
    }
};

class Module {
public:
    Module(Words spirv, const std::map<Word, Word>& constants) {
        for (Words rest = spirv.subspan(kHeaderWords); !rest.empty(); rest = rest.subspan(rest[0] >> 16))
            read(rest[0] & 0xffff, rest.subspan(1, (rest[0] >> 16) - 1), constants);
    }

    Workgroup workgroup() const {
        Layout shared;
        for (const Word pointer : sharedPointers_)
            shared.append(layoutOf(definitions_.at(pointer).operands[1]));
        if (sizeId_ == 0)
            return {threads_, shared.bytes};
        const Words sides = definitions_.at(sizeId_).operands;
        return {valueOf(sides[0]) * valueOf(sides[1]) * valueOf(sides[2]), shared.bytes};
    }

private:
    struct Definition {
        Word opcode;
        Words operands;
    };

    void read(Word opcode, Words words, const std::map<Word, Word>& constants) {
        if (opcode == kExecutionMode && words[1] == kLocalSizeMode)
            threads_ = words[2] * words[3] * words[4];
        else if (opcode == kDecorate && words[1] == kSpecIdDecoration && constants.contains(words[2]))
            specialised_[words[0]] = constants.at(words[2]);
        else if (opcode == kDecorate && words[1] == kBuiltInDecoration && words[2] == kWorkgroupSizeBuiltIn)
            sizeId_ = words[0];
        else if (opcode == kVariable && words[2] == kWorkgroupStorage)
            sharedPointers_.push_back(words[0]);
        else if (opcode >= kTypeBool && opcode <= kTypePointer)
            definitions_[words[0]] = {opcode, words.subspan(1)};
        else if (opcode == kSpecConstantOp)
            definitions_[words[1]] = {words[2], words.subspan(3)};
        else if (opcode >= kConstantTrue && opcode <= kSpecConstantComposite)
            definitions_[words[1]] = {opcode, words.subspan(2)};
    }

    Word valueOf(Word id) const {
        if (specialised_.contains(id))
            return specialised_.at(id);
        const auto [opcode, operands] = definitions_.at(id);
        switch (opcode) {
        case kConstantTrue:
        case kSpecConstantTrue:
            return 1;
        case kConstantFalse:
        case kSpecConstantFalse:
            return 0;
        case kConstant:
        case kSpecConstant:
            return operands[0];
        case kCompositeExtract:
            return valueOf(definitions_.at(operands[0]).operands[operands[1]]);
        case kAdd:
            return valueOf(operands[0]) + valueOf(operands[1]);
        case kMultiply:
            return valueOf(operands[0]) * valueOf(operands[1]);
        case kDivide:
            return valueOf(operands[0]) / std::max(valueOf(operands[1]), 1U);
        case kLogicalOr:
            return valueOf(operands[0]) | valueOf(operands[1]);
        case kSelect:
            return valueOf(operands[valueOf(operands[0]) != 0 ? 1 : 2]);
        case kShiftLeft:
            return valueOf(operands[0]) << valueOf(operands[1]);
        default:
            throw std::out_of_range("a constant is made by instruction " + std::to_string(opcode));
        }
    }

    Layout layoutOf(Word type) const {
        const auto [opcode, operands] = definitions_.at(type);
        if (opcode == kTypeBool || opcode == kTypeInt || opcode == kTypeFloat)
            return {4, 4};
        if (opcode == kTypeVector)
            return {4 * operands[1], operands[1] == 2 ? 8U : 16U};
        if (opcode == kTypeArray) {
            const Layout item = layoutOf(operands[0]);
            return {item.stride() * valueOf(operands[1]), item.alignment};
        }
        if (opcode != kTypeStruct)
            throw std::out_of_range("shared memory has a type of instruction " + std::to_string(opcode));
        Layout whole;
        for (const Word member : operands)
            whole.append(layoutOf(member));
        return {whole.stride(), whole.alignment};
    }

    std::map<Word, Definition> definitions_;
    std::map<Word, Word> specialised_;
    std::vector<Word> sharedPointers_;
    Word threads_ = 0;
    Word sizeId_ = 0;
};

} // namespace

Workgroup workgroupOf(Words spirv, const std::map<Word, Word>& constants) {
    return Module(spirv, constants).workgroup();
}

} // namespace stipple::test
