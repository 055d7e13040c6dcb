#pragma once

#include "cuda.hpp"

#include <pybind11/pybind11.h>

// This header mirrors DLPack's DLManagedTensor, as its Python specification hands one over.

namespace stipple::python {

struct DlpackTensor {
    static constexpr std::int32_t kCuda = 2;
    static constexpr std::uint8_t kUnsigned = 1, kFloat = 2;

    void* data = nullptr;
    std::int32_t deviceType = kCuda;
    std::int32_t deviceId = 0;
    std::int32_t dimensions = 0;
    std::uint8_t typeCode = kFloat;
    std::uint8_t bits = 32;
    std::uint16_t lanes = 1;
    std::int64_t* shape = nullptr;
    std::int64_t* strides = nullptr;
    std::uint64_t byteOffset = 0;
    void* owner = nullptr;
    void (*deleter)(DlpackTensor*) = nullptr;
};

/// Returns a capsule of floats or of bytes, which keeps the memory alive. Strides count items.
inline pybind11::capsule dlpackOf(const std::shared_ptr<const CudaMemory>& memory, std::uint64_t offset,
                                  bool isFloat, std::vector<std::int64_t> shape,
                                  std::vector<std::int64_t> strides) {
    struct Owner {
        std::shared_ptr<const CudaMemory> memory;
        std::vector<std::int64_t> shape;
        std::vector<std::int64_t> strides;
        DlpackTensor tensor;
    };
    auto* const owner = new Owner{memory, std::move(shape), std::move(strides)};
    owner->tensor = {.data = reinterpret_cast<void*>(memory->pointer() + offset),
                     .deviceId = memory->ordinal(),
                     .dimensions = static_cast<std::int32_t>(owner->shape.size()),
                     .typeCode = isFloat ? DlpackTensor::kFloat : DlpackTensor::kUnsigned,
                     .bits = static_cast<std::uint8_t>(isFloat ? 32 : 8),
                     .shape = owner->shape.data(),
                     .strides = owner->strides.data(),
                     .owner = owner,
                     .deleter = [](DlpackTensor* tensor) { delete static_cast<Owner*>(tensor->owner); }};
    // A consumer renames the capsule when it takes the tensor over.
    const PyCapsule_Destructor dropUnused = [](PyObject* capsule) {
        if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
            auto* const tensor = static_cast<DlpackTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
            tensor->deleter(tensor);
        }
    };
    return pybind11::capsule(&owner->tensor, "dltensor", dropUnused);
}

} // namespace stipple::python
