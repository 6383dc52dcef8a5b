struct Person {
  1: string twitter_username;
  2: string full_name;
  3: list<string> interests;
}

struct Tweet {
  1: required string text;
  2: required i64 id;
  3: required i64 timestamp;
  4: required Person person;
  5: optional i64 response_to_tweet_id;
}

union PersonID {
  1: string email;
  2: i64 facebook_id;
  3: i64 twitter_id;
}
