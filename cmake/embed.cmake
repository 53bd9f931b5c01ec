# Writes OUTPUT, a C file that defines vp_kernel_files from FILES. They include each other by bare names, so no two
# may have the same.
set(arrays "")
set(entries "")
foreach(file IN LISTS FILES)
  get_filename_component(name "${file}" NAME)
  string(MAKE_C_IDENTIFIER "${name}" symbol)
  file(READ "${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND arrays "static const unsigned char ${symbol}[] = {${bytes}0};\n")
  string(APPEND entries "    {\"${name}\", (const char *)${symbol}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"cuda/compiler.h\"\n${arrays}"
                       "const vp_embedded_file vp_kernel_files[] = {\n${entries}    {0, 0}};\n"
                       "_Static_assert(sizeof vp_kernel_files / sizeof *vp_kernel_files <= VP_MAX_KERNEL_FILES, \"too many\");\n")
