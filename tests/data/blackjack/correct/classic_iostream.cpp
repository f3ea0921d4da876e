#include <iostream>
#include <cstdlib>
#include <ctime>
using namespace std;

struct card
{
    int rank;
    char suit;
};

struct blackjack
{
    card first;
    card second;
};

void deal(card & c)
{
    c.rank = (rand() % 13) + 1;
    switch (rand() % 4)
    {
        case 0: c.suit = 's'; break;
        case 1: c.suit = 'c'; break;
        case 2: c.suit = 'h'; break;
        default: c.suit = 'd';
    }
}

void print(const card & c)
{
    if (c.rank == 1) cout << "A";
    else if (c.rank == 11) cout << "J";
    else if (c.rank == 12) cout << "Q";
    else if (c.rank == 13) cout << "K";
    else cout << c.rank;
    cout << char(c.suit == 'h' ? 3 : c.suit == 'd' ? 4 : c.suit == 'c' ? 5 : 6) << "\t";
}

int low(const card & c) { return c.rank > 10 ? 10 : c.rank; }

void reward(const card & a, const card & b)
{
    if (a.rank != 1) return;
    if (a.suit == 'h' && b.rank == 13 && b.suit == 'd') cout << "You get a free meal!" << endl;
    else if (a.suit == 'c' && b.rank == 12 && b.suit == 'd') cout << "That is bad luck, please leave." << endl;
    else if (a.suit == 's' && b.rank == 11 && b.suit == 's') cout << "JACKPOT!!!" << endl;
    else if (b.rank > 10) cout << "So close to the jackpot..." << endl;
}

int main()
{
    srand(time(NULL));
    blackjack hand;
    char again;
    cout << "**** Lab 5: Blackjack ****" << endl;
    do
    {
        deal(hand.first);
        deal(hand.second);
        print(hand.first);
        print(hand.second);
        bool ace = hand.first.rank == 1 || hand.second.rank == 1;
        int sum = low(hand.first) + low(hand.second);
        cout << "\nThe hand is worth " << sum + (ace ? 10 : 0) << "." << endl;
        reward(hand.first, hand.second);
        reward(hand.second, hand.first);
        cout << "Would you like a hit (y/n)? ";
        cin >> again;
        if (again == 'y')
        {
            card third;
            deal(third);
            print(hand.first); print(hand.second); print(third);
            sum += low(third);
            if ((ace || third.rank == 1) && sum <= 11) sum += 10;
            cout << "\nThe hand is worth " << sum << "." << endl;
            if (sum > 21) cout << "You're broke, better luck next time!" << endl;
            else if (sum > 18) cout << "Phew, you almost went broke." << endl;
        }
        cout << "Another hand? ";
        cin >> again;
    } while (again == 'y');
    return 0;
}
