// write_seeds FOLDER puts the samples in FOLDER/TARGET/, as libFuzzer wants them.

#include "samples.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>

int main(int count, char** arguments) try {
    if (count != 2)
        throw std::invalid_argument("usage: write_seeds FOLDER");
    for (const stipple::fuzz::Sample& sample : stipple::fuzz::samples()) {
        const std::filesystem::path folder = std::filesystem::path(arguments[1]) / sample.target;
        std::filesystem::create_directories(folder);
        std::ofstream file;
        file.exceptions(std::ios::failbit | std::ios::badbit);
        file.open(folder / sample.name(), std::ios::binary);
        file << stipple::fuzz::join(sample.input) << std::flush;
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
