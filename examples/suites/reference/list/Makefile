CFLAGS = -std=c11 -Wall -Wextra -g

test: test_list
	./test_list

test_list: test_list.o list.o
	$(CC) -o $@ $^
