#pragma once

#include "formats/mesh/model_reader.hpp"
#include "support/errors.hpp"
#include "support/mesh_files.hpp"
#include "support/packed.hpp"
#include "support/warnings.hpp"

#include <gmock/gmock.h>

namespace stipple::test {

struct ModelTest : testing::Test {
    Model open(const std::string& source);

    /// From a file whose name says nothing of its format.
    Model read(const std::string& bytes) { return open(folder.write("model", bytes)); }

    testing::AssertionResult refused(ErrorKind kind, std::string_view text, const std::string& bytes) {
        return throwsError(kind, text, [&] { read(bytes); });
    }

    /// Reads seeded mutations of a file. Each must throw an Error or give a sound model, and both must
    /// happen.
    void expectMutationsAreSafe(const std::string& file,
                                const std::function<void(const std::string&)>& also = {});

    TempFolder folder;
    Warnings warnings;
};

/// A textured quad and a box, the box shown twice.
Model sampleModel();

/// In what both formats hold.
void expectSameMeshes(const Model& actual, const Model& expected);

} // namespace stipple::test
