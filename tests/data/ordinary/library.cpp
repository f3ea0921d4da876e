// The standard library's files, threads and clocks.
#include <chrono>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
namespace fs = std::filesystem;

struct Game {
  void main() {}
};

int main() {
  std::ofstream(fs::temp_directory_path() / "ordinary") << "text";
  fs::create_directories("a/b");
  fs::copy_file(fs::temp_directory_path() / "ordinary", "a/b/c");
  fs::remove(fs::temp_directory_path() / "ordinary");
  fs::permissions("a/b/c", fs::perms::owner_all);
  fs::resize_file("a/b/c", 2);
  auto then = fs::last_write_time("a/b/c") - std::chrono::hours(5);
  fs::last_write_time("a/b/c", then);
  std::cout << int(fs::status("a/b/c").permissions()) << ' ' << (fs::last_write_time("a/b/c") == then)
            << ' ' << std::ifstream("a/b/c").rdbuf() << ' ' << fs::remove_all("a") << '\n';
  auto late = std::async(std::launch::async, [] { return 5; });
  std::cout << int(late.wait_for(std::chrono::seconds(20))) << late.get() << '\n';
  std::cout << std::ifstream("/dev/stdin").rdbuf();
  return 3;
}
