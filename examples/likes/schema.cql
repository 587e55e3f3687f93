CREATE TABLE like_counts (post text PRIMARY KEY, likes counter);

CREATE TABLE likes (post text, id uuid, PRIMARY KEY (post, id));
