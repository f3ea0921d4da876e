// Library types that nearly every program uses, compiled once with the lab's flags.
// precompiled.py declares the same ones `extern`.
#include <string>
#include <vector>

template class std::basic_string<char>;
template class std::vector<std::string>;
template class std::vector<int>;
template class std::vector<double>;
