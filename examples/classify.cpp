// classify MODEL DATA IMAGE: learns one more task, and names an image.

#include <iostream>
#include <reverie/learner.hpp>

int main(int count, char** words) try {
  using reverie::Dataset;
  using reverie::Learner;
  if (count != 4) throw reverie::UsageError("usage: classify MODEL DATA IMAGE");

  const reverie::WriteLock lock(words[1]);
  Learner learner = std::filesystem::exists(words[1]) ? Learner::load(words[1]) : Learner();
  learner.learn(Dataset::open(words[2]));
  learner.save(words[1]);

  const reverie::Prediction answer = learner.predict(Dataset::open(words[3]))[0];
  if (!answer.error.empty()) throw reverie::Error(answer.error);
  std::cout << answer.top[0].label << ' ' << answer.top[0].confidence << '\n';
} catch (const reverie::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
