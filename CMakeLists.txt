cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(GBMVolumetry)

# Resources/build_archive.py reads these too. The addresses are placeholders until the repository is public.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerGBMVolumetry")
set(EXTENSION_CONTRIBUTORS "The GBMVolumetry developers")
set(EXTENSION_DESCRIPTION "Measures a glioblastoma on MRI from a few clicks and follows it over time, with no GPU. For research only.")
set(EXTENSION_ICONURL "https://example.org/SlicerGBMVolumetry/Resources/Icons/GBMVolumetry.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerGBMVolumetry/Resources/Screenshots/ensemble-panel.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Builds the module in the current folder with every file in it: code, models, templates and atlas.
macro(gbm_add_module name)
  file(GLOB_RECURSE files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS "*")
  list(FILTER files EXCLUDE REGEX "(^|/)(\\.|__pycache__/|CMakeLists\\.txt$)")
  set(scripts ${files})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER files EXCLUDE REGEX "\\.py$")
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${scripts} RESOURCES ${files} WITH_GENERIC_TESTS)
  if(BUILD_TESTING)
    slicer_add_python_unittest(SCRIPT ${name}.py)
  endif()
endmacro()

add_subdirectory(GBMEnsemble)
add_subdirectory(GBMLongitudinal)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
