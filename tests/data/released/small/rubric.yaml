format: 1
course: Programming 1
split: {correctness: 80, style: 20}
criteria:
  works: {weight: 3, public: 40}
  design: {title: Is it well organised?, weight: 1, by_hand: true}
portal: {max_attempts: 5}
labs:
  double:
    title: Doubling
    languages: {python: double.py}
    functions: [double]
    points: 100
    deadline: {due: 2090-02-05 23:59, timezone: America/Chicago, penalty_per_day: 10}
