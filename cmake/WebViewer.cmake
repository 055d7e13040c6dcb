# The pages that `publish` writes run SuperSplat's viewer, which is taken from its makers' npm package.
set(STIPPLE_WEB_VIEWER "" CACHE FILEPATH "The archive of @playcanvas/supersplat-viewer, in place of a download")
option(STIPPLE_REQUIRE_WEB_VIEWER "Fail if that viewer cannot be had, as the build of a package should" OFF)

# stipple_web_viewer(TARGET SOURCE) lets SOURCE embed the viewer's files, if they can be had.
function(stipple_web_viewer target source)
    set(version 1.44.0)
    set(checksum 61f836ca5e3ae69a7c119eafa131aee894dab38e5331142ac409d55ddce2d7794aaa1fe049dc670c09624a4fe9ef0da92bfe2cfa9569519bbbcac3e2355beb1e)
    set(folder ${PROJECT_BINARY_DIR}/web-viewer)
    set(archive ${folder}/playcanvas-supersplat-viewer-${version}.tgz)
    find_program(STIPPLE_NPM npm)
    if(STIPPLE_WEB_VIEWER)
        set(archive ${STIPPLE_WEB_VIEWER})
    elseif(STIPPLE_NPM AND NOT EXISTS ${archive})
        file(MAKE_DIRECTORY ${folder})
        execute_process(COMMAND ${STIPPLE_NPM} pack @playcanvas/supersplat-viewer@${version} --ignore-scripts --fetch-retries=0
                        WORKING_DIRECTORY ${folder} TIMEOUT 120 OUTPUT_QUIET ERROR_QUIET)
    endif()
    if(EXISTS ${archive})
        file(SHA512 ${archive} found)
    endif()
    if(NOT found STREQUAL checksum)
        set(need "@playcanvas/supersplat-viewer ${version} from npm")
        if(STIPPLE_REQUIRE_WEB_VIEWER)
            message(FATAL_ERROR "This build needs ${need}: install npm, or name the archive with STIPPLE_WEB_VIEWER")
        endif()
        message(STATUS "Leaving out `publish`, which needs ${need}")
        return()
    endif()
    file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${folder}
         PATTERNS package/public/index.js package/public/index.css package/LICENSE package/THIRD_PARTY_NOTICES.md)
    foreach(file ${PROJECT_SOURCE_DIR}/src/publish/page.html ${folder}/package/public/index.js
                 ${folder}/package/public/index.css ${folder}/package/LICENSE ${folder}/package/THIRD_PARTY_NOTICES.md)
        cmake_path(GET file FILENAME name)
        set(literal ${folder}/embedded/${name}.inc)
        add_custom_command(OUTPUT ${literal} DEPENDS ${file} COMMENT "Embedding ${name}"
            COMMAND ${CMAKE_COMMAND} -DFROM=${file} -DTO=${literal} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
        target_sources(${target} PRIVATE ${literal})
    endforeach()
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES
        COMPILE_DEFINITIONS STIPPLE_HAS_WEB_VIEWER INCLUDE_DIRECTORIES ${folder})
endfunction()
