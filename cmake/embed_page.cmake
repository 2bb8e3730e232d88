# Joins the flame graph page's files in SOURCE into one, and writes it to OUTPUT as a C array.
#
# Each module that main.js needs becomes a function that returns its exports. So a module may use
# only these forms, each at the start of a line, and imports may not go round in a circle:
#   import { a, b } from "./name.js";
#   export const|function|async function|class name
cmake_minimum_required(VERSION 3.18)

# Appends a module to `script`, after those that it imports.
function(add_module name importers)
  if(name IN_LIST importers)
    message(FATAL_ERROR "${name}.js imports itself, by way of ${importers}")
  elseif(name IN_LIST added)
    return()
  endif()
  file(READ ${SOURCE}/${name}.js code)
  set(import "\nimport ({[^}]*}) from \"\\./([a-z_]+)\\.js\"")
  set(export "\nexport ((const|function|async function|class) ([A-Za-z0-9_]+))")
  string(REGEX MATCHALL "${import}" imports "\n${code}")
  string(REGEX MATCHALL "${export}" exports "\n${code}")
  list(TRANSFORM imports REPLACE "${import}" "\\2")
  list(TRANSFORM exports REPLACE "${export}" "\\3")
  list(JOIN exports ", " exports)
  foreach(imported IN LISTS imports)
    add_module(${imported} "${importers};${name}")
  endforeach()
  string(REGEX REPLACE "${import}" "\nconst \\1 = \\2_module" code "\n${code}")
  string(REGEX REPLACE "${export}" "\n\\1" code "${code}")
  if(code MATCHES "\n(import|export) |</script|<!--")
    message(FATAL_ERROR "${name}.js cannot be put into the page, because of: ${CMAKE_MATCH_0}")
  endif()
  set(script "${script}const ${name}_module = (() => {${code}return { ${exports} };\n})();\n" PARENT_SCOPE)
  set(added ${added} ${name} PARENT_SCOPE)
endfunction()

# The SHA-256 in base 64, by which the page's policy allows that text and no other.
function(hash_for_policy text out)
  set(digits ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  set(hash "")
  foreach(at RANGE 0 63 3)
    string(SUBSTRING "${hex}00" ${at} 3 bits)
    foreach(shift 6 0)
      math(EXPR index "(0x${bits} >> ${shift}) & 63")
      string(SUBSTRING ${digits} ${index} 1 digit)
      string(APPEND hash ${digit})
    endforeach()
  endforeach()
  string(SUBSTRING ${hash} 0 43 hash)
  set(${out} "${hash}=" PARENT_SCOPE)
endfunction()

file(READ ${SOURCE}/page.html page)
file(READ ${SOURCE}/page.css style)
set(script "\"use strict\";\n")
set(added "")
add_module(main "")
foreach(part style script)
  # A browser hashes the text with its line ends made plain.
  string(REPLACE "\r" "" text "${${part}}")
  hash_for_policy("${text}" hash)
  string(TOUPPER ${part} mark)
  string(REPLACE "@${mark}_HASH@" "${hash}" page "${page}")
  string(REPLACE "@${mark}@" "${text}" page "${page}")
endforeach()

# MSVC limits the length of a string and of a line, so these are numbers in short lines.
string(HEX "${page}" bytes)
string(REPEAT "." 64 line)
string(REGEX REPLACE "(${line})" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "const unsigned char sb_page[] = {\n${bytes}0};\n")
