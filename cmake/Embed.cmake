# cmake -DFROM=FILE -DTO=FILE -P Embed.cmake spells a file as a string literal of C++. A compiler reads one of
# megabytes at once, where it would spend a minute on an array of numbers.
file(READ ${FROM} text HEX)
string(REGEX REPLACE ".." "\\\\x\\0" text "${text}")
# MSVC limits the length of each piece.
string(REPEAT . 4096 piece)
string(REGEX REPLACE ${piece} "\\0\"\n\"" text "${text}")
file(WRITE ${TO} "\"${text}\"\n")
