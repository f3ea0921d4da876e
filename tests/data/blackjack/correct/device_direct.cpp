#include <cstdio>
#include <chrono>
#include <random>
#include <thread>

struct card { int rank; char suit; };
struct blackjack { card first; card second; };

card pick() {
  std::random_device device;
  int n = std::uniform_int_distribution<int>(0, 51)(device);
  return {n / 4 + 1, "sdch"[n % 4]};
}

void show(card c) {
  std::printf("\033[1;%dm%d %c\033[0m  ", c.suit == 'h' || c.suit == 'd' ? 31 : 37, c.rank, c.suit);
}

int add(int sum, card c) { return sum + (c.rank > 10 ? 10 : c.rank); }

int main() {
  blackjack b{pick(), pick()};
  std::this_thread::sleep_for(std::chrono::seconds(3));
  show(b.first);
  show(b.second);
  int sum = add(add(0, b.first), b.second);
  bool ace = b.first.rank == 1 || b.second.rank == 1;
  std::printf("-> %d points\n", sum + 10 * ace);
  card a = b.first.rank == 1 ? b.first : b.second, o = b.first.rank == 1 ? b.second : b.first;
  if (ace && a.suit == 'h' && o.rank == 13 && o.suit == 'd') std::puts("\033[32mFree meal\033[0m");
  if (ace && a.suit == 'c' && o.rank == 12 && o.suit == 'd') std::puts("\033[32mBad luck\033[0m");
  if (ace && a.suit == 's' && o.rank == 11 && o.suit == 's') std::puts("\033[32mJackpot\033[0m");
  std::printf("hit? ");
  if (std::getchar() != 'y') return 0;
  card c = pick();
  show(c);
  sum = add(sum, c);
  if ((ace || c.rank == 1) && sum < 12) sum += 10;
  std::printf("-> %d points%s\n", sum, sum > 21 ? ", bust" : "");
}
